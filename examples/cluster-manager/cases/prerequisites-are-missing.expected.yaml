phase: Gated
reason: PreconditionsNotMet
message: "preconditions are not met: not vars.missing (expected `not vars.missing` to be true, but vars.missing is [{\"reason\": \"HubResourceApplyFailed\", \"what\": \"Secret external-hub-kubeconfig with the key kubeconfig\"}, {\"reason\": \"WebhookApplyFailed\", \"what\": \"spec.deployOption.hosted.registrationWebhookConfigura…)"
conditions:
  - type: Applied
    status: "False"
    reason: HubResourceApplyFailed
    message: waiting for Secret external-hub-kubeconfig with the key kubeconfig, spec.deployOption.hosted.registrationWebhookConfiguration, spec.deployOption.hosted.workWebhookConfiguration
  - type: ValidFeatureGates
    status: "True"
    reason: FeatureGatesAllValid
    message: "unknown gates, which are ignored: none"
  - type: Progressing
    status: "False"
    reason: NothingDeployed
    message: "rolling out: nothing"
  - type: HubRegistrationDegraded
    status: "True"
    reason: GetRegistrationDeploymentFailed
    message: registration-controller is absent
  - type: HubPlacementDegraded
    status: "True"
    reason: GetPlacementDeploymentFailed
    message: placement-controller is absent
  - type: Degraded
    status: "False"
    reason: AsExpected
    message: "short of Pods: nothing"
  - type: Available
    status: "False"
    reason: PreconditionsNotMet
    message: "preconditions are not met: not vars.missing (expected `not vars.missing` to be true, but vars.missing is [{\"reason\": \"HubResourceApplyFailed\", \"what\": \"Secret external-hub-kubeconfig with the key kubeconfig\"}, {\"reason\": \"WebhookApplyFailed\", \"what\": \"spec.deployOption.hosted.registrationWebhookConfigura…)"
  - type: Ready
    status: "False"
    reason: PreconditionsNotMet
    message: "preconditions are not met: not vars.missing (expected `not vars.missing` to be true, but vars.missing is [{\"reason\": \"HubResourceApplyFailed\", \"what\": \"Secret external-hub-kubeconfig with the key kubeconfig\"}, {\"reason\": \"WebhookApplyFailed\", \"what\": \"spec.deployOption.hosted.registrationWebhookConfigura…)"

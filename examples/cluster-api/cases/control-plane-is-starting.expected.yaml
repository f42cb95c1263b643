phase: Gated
reason: PreconditionsNotMet
message: "preconditions are not met: status.initialization.controlPlaneInitialized (expected status.initialization.controlPlaneInitialized to be true, but it is absent)"
conditions:
  - type: Applied
    status: "False"
    reason: PreconditionsNotMet
    message: "preconditions are not met: status.initialization.controlPlaneInitialized (expected status.initialization.controlPlaneInitialized to be true, but it is absent)"
  - type: AddOnsReady
    status: "False"
    reason: PreconditionsNotMet
    message: "preconditions are not met: status.initialization.controlPlaneInitialized (expected status.initialization.controlPlaneInitialized to be true, but it is absent)"
  - type: Ready
    status: "False"
    reason: PreconditionsNotMet
    message: "preconditions are not met: status.initialization.controlPlaneInitialized (expected status.initialization.controlPlaneInitialized to be true, but it is absent)"

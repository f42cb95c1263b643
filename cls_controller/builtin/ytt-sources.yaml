# Copies the output of ytt into the status of every YttSource. It applies nothing.
apiVersion: cls.redhat.com/v1alpha1
kind: ControllerConfig
metadata:
  name: ytt-sources
spec:
  name: ytt-sources
  description: Renders each YttSource into its status.
  templateEngine: jinja2
  trigger: {type: kubernetes, apiVersion: extension.projectsveltos.io/v1beta1, kind: YttSource, writeStatus: true}
  lookups:
    - name: ytt
      ytt:
        source:
          kind: "{{ subject.spec.kind }}"
          name: "{{ subject.spec.name }}"
          namespace: "{{ subject.spec.namespace | default('') }}"
          path: "{{ subject.spec.path | default('') }}"
  resources: []
  # Sveltos deploys `resources` whatever else the status says, so a failure leaves it as it was.
  statusFields: |
    {% if lookups.ytt is defined and not outcome.error %}
    resources: {{ lookups.ytt.output }}
    revision: {{ lookups.ytt.revision }}
    failureMessage: null
    {% else %}
    failureMessage: {{ outcome.message }}
    {% endif %}
  statusConditions:
    - name: Ready
      status: "{{ lookups.ytt is defined and not outcome.error }}"
      reason: "{{ 'Rendered' if lookups.ytt is defined and not outcome.error else outcome.reason }}"
      message: >-
        {% if lookups.ytt is defined and not outcome.error -%}
        rendered revision {{ lookups.ytt.revision }}
        {%- else -%}
        {{ outcome.message }}
        {%- endif %}

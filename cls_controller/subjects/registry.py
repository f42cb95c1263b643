"""The sources of subjects. Each opens its kinds, by the `type` of their trigger."""

from cls_controller.subjects.backend import kinds as backend
from cls_controller.subjects.kubernetes import kind as kubernetes

SUBJECT_SOURCES = [backend.open_kinds, kubernetes.open_kinds]

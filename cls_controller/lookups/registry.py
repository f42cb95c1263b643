"""The kinds of lookup, by the name of their field in a config."""

from cls_controller.lookups import helm, http, kubernetes, ytt

LOOKUP_TYPES = {"http": http.TYPE, "kubernetes": kubernetes.TYPE, "ytt": ytt.TYPE, "helm": helm.TYPE}

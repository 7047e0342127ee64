apiVersion: rescind.dev/v1alpha1
kind: Revocation
metadata: {name: northwind-ends}
spec:
  target: {source: northwind}
  reason: licence terminated
  immediate: true # otherwise blocked now, and erased after the policy's grace

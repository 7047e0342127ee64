# Argo CD reads no conditions of a custom resource by itself:
#   kubectl -n argocd patch configmap argocd-cm --patch-file deploy/argocd-health.yaml
data:
  resource.customizations: |
    "rescind.dev/*":
      health.lua: |
        local health = {status = "Progressing", message = "Waiting for the operator."}
        if obj.status == nil or obj.status.observedGeneration ~= obj.metadata.generation then return health end
        for _, condition in ipairs(obj.status.conditions or {}) do
          local holds = condition.status == "True"
          if holds and (condition.type == "Stalled" or condition.type == "Overdue") and condition.reason ~= "Withdrawn" then
            return {status = "Degraded", message = condition.message}
          elseif condition.type == "Ready" then
            local waits = condition.reason == "Grace" or condition.reason == "Held" or condition.reason == "Withdrawn"
            health = {status = holds and "Healthy" or waits and "Suspended" or "Progressing", message = condition.message}
          end
        end
        return health

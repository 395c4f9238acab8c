# Merge this into Argo CD's own ConfigMap: kubectl -n argocd patch configmap argocd-cm --patch-file deploy/argocd.yaml
data:
  resource.customizations.health.kafka.evenkeel.dev_ConsumerGroup: |
    local status = obj.status or {}
    if (status.observedGeneration or -1) < obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the operator"}
    end
    local conditions = {Ready = {}, Reconciling = {}, Stalled = {}}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready, reconciling = conditions.Ready, conditions.Reconciling
    if conditions.Stalled.status == "True" then
      return {status = "Degraded", message = conditions.Stalled.message}
    elseif reconciling.reason == "RolloutPaused" or reconciling.reason == "Frozen" then
      return {status = "Suspended", message = reconciling.message}
    elseif ready.status == "True" then
      return {status = "Healthy", message = status.sizeReason}
    elseif ready.status == "False" and ready.reason ~= reconciling.reason then
      return {status = "Degraded", message = ready.message}
    end
    return {status = "Progressing", message = reconciling.message}

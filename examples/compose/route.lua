-- Orthanc passes each new radiograph and rejection note on to the node. It does not repeat a send that fails.
function OnStoredInstance(instanceId, tags)
  if tags["Modality"] == "CR" or tags["Modality"] == "DX" or tags["Modality"] == "KO" then
    SendToModality(instanceId, "radcarve")
  end
end

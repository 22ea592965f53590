-- Orthanc passes each new radiograph on to the node. It does not repeat a send that fails.
function OnStoredInstance(instanceId, tags)
  if tags["Modality"] == "CR" or tags["Modality"] == "DX" then
    SendToModality(instanceId, "radcarve")
  end
end

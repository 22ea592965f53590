# The headings of a report, by the kind of section that each opens. docs/reference/reports.md says how each kind is read.

headings:
  findings:
    - (radiological|radiologic|radiographic|imaging|x ray|chest|) findings
    - (findings|report|comment|narrative) (and|/|&) (impression|conclusion|opinion|interpretation)
    - (impression|conclusion) (and|/|&) findings
    - (radiology|radiologist|radiologist s|x ray|original|) report (text|body|)
    - (observation|description|narrative|interpretation)
  remarks:
    - (other|incidental|additional|ancillary|pertinent|key|main|positive) findings
    - (comment|discussion|result|remark)
  impression:
    - (final|overall|radiological|radiologic|diagnostic|summary|) (impression|conclusion|opinion)
    - (impression|conclusion|opinion|summary) (and|/|&) (recommendation|plan|advice|conclusion|impression)
    - (summary (of findings|)|assessment|imp|(radiological|radiologic|final) diagnosis)
    - (critical|urgent|significant|unexpected) (findings|result)
  addendum:
    - (final|report|) (addendum|addenda|amendment|erratum) (report|)
    - (supplementary|amended|corrected) report
    - correction
  history:
    - (clinical|relevant|relevant clinical|patient|medical|past medical|brief|provided|additional|) (history|hx)
    - (clinical|relevant clinical|referral|request) (information|info|details|data|notes|question|context|summary|statement|query|problem|profile)
    - clinical (findings|features|diagnosis|impression|concern|background|presentation)
    - (clinical|exam|study|) indication (for (the|) (exam|examination|study)|)
    - reason (for (the|this|) (exam|examination|study|request|referral|visit|imaging|x ray|procedure|order)|)
    - (history|indication) (and|/|&) (history|indication)
    - (admitting|provisional|working|referring|pre op|preoperative) diagnosis
    - (chief|presenting|) complaint
    - ((order|referrer|requester|technologist|tech) (comment|note|diagnosis)|why ordered|associated diagnosis)
    - (signs (and|/|&) symptoms|symptoms|clinical|question|request|referral|background|underlying medical condition|pmh|dx)
  header:
    - (technique|exam|examination|procedure|study|investigation|projection|view|protocol|modality|limitations|(image|technical|) quality)
    - (exam|examination|study|procedure) (type|performed|description|name)
    - type of (exam|examination|study)
    - (patient|patient name|name|patient id|mrn|dob|date of birth|age|sex|gender|ward|accession (number|no|)|(nhs|hospital) (number|no))
    - ((exam|examination|study|report|) date|final report|status)
    - (referring|ordering|requesting) (physician|doctor|clinician|provider)
    - (referred|requested|ordered) by
  comparison:
    - (comparison|prior|previous|reference|correlation) (study|exam|examination|film|imaging|)
  note:
    - (recommendation|advice|advise|adv|suggestion|plan|follow up|action|recommended follow up)
    - (notification|communication|attestation|disclaimer|wet read|preliminary (report|read)|cc|copy to)
    - (signature|(reporting|attending|) radiologist)
  signature:
    - (electronically|digitally|e|) (signed|verified|authenticated|approved|authorised|authorized|finalized|validated) by
    - (dictated|reported|transcribed|typed|interpreted|read|reviewed) by
    - (electronically signed|end of (the|) report|i have personally reviewed|(thank you|thanks) for|kind regards|yours sincerely)

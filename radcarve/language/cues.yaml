# The words that deny, hedge, join and qualify. docs/reference/vocabulary.md says what each cue does.

cues:
  negation:
    - (no|nil|without|neither|negative for|free of|free from|clear of|absence of|lack of|devoid of|unaccompanied by|not (accompanied by|associated with|complicated by)|not any|not a|not an|no longer any)
    - ((resolution|removal|clearing|clearance|evacuation) of|resolution)
    - (do|does|did) not (show|demonstrate|reveal|contain|have|suggest|indicate|represent)
    - (do not|did not|cannot|can not|could not|unable to|fail to|fails to|failed to) (see|identify|detect|appreciate|find|demonstrate|show|reveal)
    - (nil|nothing) (focal|acute|active|abnormal|of note|significant|else)
    - (do|does|did) not (appear|seem) to (be|represent|have|show)
    - do not (think|believe)
    - (nothing|no change of|no longer)
    - no change to (suggest|indicate)
    - no (recurrence|reaccumulation|re accumulation|return|trace|remnant|visualization|demonstration) of
    - (mimic|mimicking|simulate|simulating|mistaken for|confused with|masquerading as|rather than|as opposed to|instead of)
    - (sparing|spares|argues against)
  negation_after:
    - (not|cannot|can not|no longer) (be|) (definitely|clearly|convincingly|confidently|currently|now|) (seen|identified|present|visualized|visible|evident|appreciated|demonstrated|noted|apparent|detected|observed|found|discernible|appreciable|shown|confirmed|reproduced|suspected|recurred|reaccumulated|perceptible|delineated|discerned|evidenced|objectified|revealed)
    - ((do|does) not (appear|seem)|not (thought|felt)) to be (present|there)
    - (is|are|represent|is due to|is caused by|is explained by) (a|an|the|) (overlying|) (nipple shadow|skin fold|skinfold|(composite|summation) shadow|artefact|artifact|artefactual|artifactual)
    - not a (feature|finding|concern)
    - (absent|resolved|removed|removal|re expanded|reexpanded|cleared|ruled out|excluded|none|gone|disappeared|spared|taken out|discontinued)
  not: [not, cannot, never]
  answer_no: [no, none, nil, negative, absent, n, "0", false, none (seen|identified)]
  answer_yes: [yes, y, positive, present, true, seen, noted, identified, persist, remain]
  unanswered: [n/a, na, not (applicable|assessed|evaluated|assessable), see (above|below|impression|findings)]
  ending:
    - ((resolution|removal|clearing|clearance|evacuation) of|resolution)
    - (resolved|removed|removal|re expanded|reexpanded|cleared|gone|disappeared|taken out|discontinued)
  exclusion: [ruled out, excluded]
  unfulfilled:
    - (partial|partially|partly|incomplete|incompletely|near|nearly|almost|largely|mostly|somewhat|virtually|substantially|failed|failure of)
    - (some|slight|slightly|mild|minimal|moderate|significant|marked|further|continued|ongoing|progressive|gradual|little)
    - (should|must|need|will|yet to|to be|may|might|could|possibly|probably|awaiting)
  change:
    - (change|increase|decrease|reduction|improvement|deterioration|progression|regression|worsening)
    - (enlargement|growth|expansion|difference|alteration)
  definite: [the, this, these, known, existing]
  former: [previously, prior, previous, earlier, former]
  uncertainty:
    - (may|might|could|possible|possibly|possibility|probable|probably|likely|perhaps|maybe|presumed|presumably|favored|favors|unlikely|equivocal)
    - (question|questionable|questioned|query|suspect|suspected|versus|vs|differential|rule out|favoured|favours|potential|potentially|doubtful)
    - (suggest|suggesting|suggestive|suggestion|suggested|concerning|concern|worrisome|suspicious for|suspicious of|suspicion)
    - (cannot|can not|not|(difficult|hard|impossible|unable|not possible) to) (entirely|completely|definitely|confidently|) (exclude|rule out)
    - (should|must) (also|) be considered
    - (consider|consideration|if any|not well (seen|visualized|appreciated|demonstrated))
    - "?"
  question: ["?"]
  alternative: [versus, vs]
  history:
    - (in (this|a) patient with (a|) (known|)|) (history|background history|(prior|previous|past) episode) of
    - (patient with (a|) known|treated for|(referred|admitted|presented|(patient|who) presents|presenting) (for|with))
    - (at that time|previously|formerly) there (was|were)
  request:
    - (evaluate|evaluation|assess|assessment|check|look|looking|screen|screening|insensitive|sensitivity|sensitive) for
    - (to|please) (exclude|rule out|evaluate|assess|ensure|document|confirm)
    - (correlate|correlation) (clinically|) for
    - (if|rule out|exclude|clinical (concern|suspicion|question) (for|of))
  advice:
    - (recommend|recommended|recommendation|advise|advised|follow up|followup|correlate|correlation|warrant|warranted|helpful)
    - ((chest|) ct|mri|ultrasound|fluoroscopy|(further|additional) (evaluation|imaging|characterization|assessment|view))
    - (discussed with|notified|communicated|(telephoned|phoned|called|relayed|conveyed) to)
  normality:
    - (normal|normally|unremarkable|clear|intact|negative|sharp|is midline|wnl|preserved|maintained)
    - within (the|) (normal|) (limit|range) (of normal|)
    - (at|within|in|) (the|) (upper|top|high) (limit|range|) (of|) normal
    - (borderline|low|high) normal
    - vascular engorgement (appear|is|are) within (normal limit|limit of normal)
    - not remarkable
    - (at|on) (the|) upper limit
    - (well|normally|adequately|fully) (expanded|aerated|inflated)
  anything:
    - (abnormality|disease|process|finding|pathology|injury)
    - (nil|nothing) (focal|acute|active|abnormal|of note|significant|else)
  exception: [otherwise, remainder, remaining, elsewhere, other, else, additional, rest of, (nil|nothing) else]
  severity:
    - (mild|mildly|minimal|minimally|slight|slightly|small|tiny|trace|subtle|moderate|moderately|borderline)
    - (large|severe|severely|marked|markedly|extensive|massive|significant|significantly|sizable|sizeable)
    - (at|within|in|) (the|) (upper|top|high) (limit|range|) (of|) normal
    - (borderline|low|high) normal
    - (well|normally|adequately|fully) (expanded|aerated|inflated)
  affirmation:
    - (mild|mildly|minimal|minimally|slight|slightly|small|tiny|trace|moderate|moderately|severe|marked|extensive)
    - (the|a|an|some|stable|unchanged|persistent|persisting|chronic|old|healed|scattered|probable|possible|likely|low)
    - (just|only|known|improving|improved|resolving|continued|ongoing|multiple|several)
  subject: [there (is|are|has been|have been|was|were|appear to be|may be|remain)]
  verb: [continue to be, (has|have) shown, is, are, was, were, has, have, appear, remain, demonstrate, show, reveal, seem, look, measure, persist]
  preposition: [in, at, on, within, over, overlying, projecting, projected, near, behind, along, adjacent to, under, beneath, below, above, throughout, involving, around, across]
  nearby: [adjacent, associated, underlying, surrounding, compressive, ipsilateral, superimposed, superadded, accompanying, parapneumonic effusion]
  comma: [",", ":", "-"]
  separator: [":", "-"]
  and: [and, as well as, "&", plus]
  or: [or, nor, /, and/or, versus, vs]
  with: [with, causing, superimposed on, resulting in, in addition to]
  explanation:
    - (which|that|to suggest|to indicate|suggest|suggesting|suggestive of|concerning for|worrisome for|suspicious for|suspicious of)
    - (consistent|compatible|in keeping|in line) with
    - (indicative|typical|characteristic) of
    - (may|might|could|likely|probably|possibly|most likely|) (represent|representing|reflect|reflecting|indicate|indicating)
    - (may be|could be|likely|probably|possibly|) (due|secondary|related) to
  stop:
    - ;
    - (but|however|although|though|otherwise|except (for|)|aside from|apart from|other than|save for|whereas|while|whilst)
    - (allowing for|accounting for|given|despite|following|after|post|status post|because)
  filler:
    - (the|a|an|of|to|for|be|been|it|this|these|any|also|specifically|overall|grossly|essentially|both)
    - (seen|noted|identified|present|demonstrated|visualized|visible|evident|appreciated|observed|apparent|appearing|detected)
    - (do|does|evidence|sign|feature|radiographic|radiographically|radiological|radiologic|definite|obvious|typical|convincing)
    - (size|sized|contour|outline|silhouette|appearance|configuration|structure|region|area|thoracic)
  comparison:
    - (stable|unchanged|similar|static|constant|new|newly|improved|improving|improvement|worse|worsened|worsening|better|less)
    - (increased|increasing|decreased|decreasing|larger|smaller|bigger|enlarging|progressed|progressive|progressing|progression)
    - (developed|developing|resolving|evolving|grown|regressed|reduced|diminished|changed|new onset|(more|less) (conspicuous|pronounced|dense|confluent|extensive|apparent))
    - (no|without|little) (significant|appreciable|substantial|definite|acute|other|relevant|convincing|adverse|) (interval|) (change|increase|decrease|improvement|progression|worsening|deterioration)
    - (not|no longer) (significantly|appreciably|substantially|much|) (changed|increased|improved|worsened|progressed)
    - (unaltered|identical|status quo|de novo|same as|(is|are|look|appear|remain) (much|about|essentially|) the same)
    - no (larger|smaller|bigger|better|worse|different)
    - ((significant|acute|) interval change|not much change|as before)
  reference:
    - ((once|) again|still|now|today|interval|interim|in the (interval|interim)|persistent|persistently|persisting|continued|ongoing)
    - (recurrent|residual|known|previously|redemonstrated|re demonstrated|§)
    - previously (seen|noted|described|identified|demonstrated|reported|visualized|questioned|suspected)
  past: [old, healed, remote, treated, past, previous, prior, earlier, former, (sequela|sequelae|residua|residual|residuum|aftermath) of]
  treatment:
    - (surgery|resection|excision|lobectomy|pneumonectomy|segmentectomy|bullectomy|mastectomy|lumpectomy|thoracotomy|thoracoplasty)
    - (vats|thoracoscopy|thoracoscopic surgery|transplant|transplantation)
    - (pleurodesis|pleurectomy|decortication|repair|ablation|radiotherapy|radiation (therapy|)|plombage)
  hardware: [wire, lead, catheter, line, tube, tubing, screw, plate, rod, hardware, stent, electrode, suture, picc]
  misspelt: [opacity, effusion, pneumothorax, pneumonia, consolidation, atelectasis, cardiomegaly, emphysema, fracture, bilateral]
  neutral:
    - no (doubt|more than)
    - not (previously|originally|initially|only|much|mentioned|described|reported)
    - (breast|prostate|colon|colorectal|renal|bladder|ovarian|gastric|pancreatic|thyroid|skin) (cancer|carcinoma)
    - (high resolution|bone density|clear space|sharp (margin|border|edge)|chest (x ray|radiograph|film)|mass effect|thoracic cavity)
    - ((post|needle|pleural|therapeutic) aspiration|(post op|postop|postoperative|post operative) day|(confluence|summation) of shadow|a line at)
    - surgical (consultation|consult|registrar|resident|team|service|ward|opinion|review|referral|planning|evaluation|management)
    - (thin|fine|lucent|fold|paratracheal|paraspinal|junction|mid clavicular|midclavicular|mid axillary|mach) line
    - ((nipple|breast|gas|composite|companion) shadow|(respiratory|renal|kidney) failure|scapular tip|lead to|lead (apron|shield|marker))
  # The cues below tell a report's parts and lines apart. They change no sentence's findings.
  clinical:
    - (cough|fever|febrile|pyrexia|pain|dyspnea|dyspnoea|breathless|breathlessness|shortness of breath|short of breath|wheeze|wheezing)
    - (hemoptysis|haemoptysis|sputum|hypoxia|hypoxic|desaturation|crackles|creps|crepitations|sepsis|septic|syncope|weight loss|night sweats|air entry)
    - (fall|fell|trauma|smoker|smoking|preop|pre op|preoperative|year old|male|female|man|woman|bnp|crp|wbc|wcc|chemotherapy|antibiotic|treated)
    - (last (year|month|week)|ago|please|auscultation|on examination|complains|complaining|unwell|tachycardia|admitted)
  technique:
    - (ap|pa|erect|supine|upright|portable|mobile|bedside|frontal|rotated|rotation|projection|view|radiograph|film|penetration|technique|xr|radiography)
    - (chest (x ray|radiograph|film)|x ray|study|exam|examination|image|today)
  modifier:
    - (focal|acute|active|new|large|gross|displaced|nondisplaced|suspicious|confluent|overt|frank|discrete|residual|recurrent|underlying|lobar)
    - (patchy|hazy|streaky|linear|dense|diffuse|faint|vague|multifocal|subsegmental|segmental|loculated|layering|tension|worsening|increasing)
    - (upper|mid|middle|lower|medial|lateral|anterior|posterior|superior|inferior|central|peripheral|pleural|pulmonary|cardiac|mediastinal|hilar)
    - (basal|basilar|bibasal|bibasilar|apical|perihilar|retrocardiac|bony|osseous|aortic|vascular|interstitial|cardiomediastinal|cardiopulmonary)
    - (prior|previous|recent|last|current|its|their|from|by|as|than|into|since|very|most|more|less|other|further|interval|these|those|such|i|we)
  modality: [ct, cta, ctpa, hrct, mr, mri, us, ultrasound, pet, nm, mammogram, mammography, fluoroscopy, echocardiogram]
  foreign:
    - (kein|keine|keinen|nicht|ohne|und|ein|eine|der|des|rechts|beidseits|lunge|erguss|mit|im|bei|nachweis|ausgeschlossen|geen|niet|zonder|het|een)
    - (pas|sans|aucun|aucune|ni|de|du|la|le|les|une|est|avec|droit|droite|gauche|poumon|poumons|pulmonaire|exclu)
    - (sin|hay|se|el|los|las|del|con|derecho|derecha|izquierdo|izquierda|derrame|pulmonar|sem|em|com|da|direito|direita|esquerdo|esquerda)
    - (senza|assente|ausente|ausencia|di|si|della|nessun|assenza|destro|destra|sinistro|sinistra|polmonare|ingen|inget|ikke|inte|uten|uden|utan|och|og|ei)
    - (links|nein|weder|noch|nachweisbar|afwezig|rechter|linker|ej|izlenmedi|saptanmadi|khong|walang|hakuna)
    - (bez|brak|nie|fara|nu|nincs|nema|yok|yoktur|tidak|tanpa|tampak)
  pointer:
    - (please|) (see|refer to) (the|) (impression|conclusion|findings|report|above|below|comment|opinion) (above|below|section|)
    - as (described|detailed|discussed|noted|stated|) (above|below)
    - as (previously|originally|initially|first) (stated|reported|described|dictated)
    - as per (the|) (impression|conclusion|findings|report)
  correction: [correction, corrected, error, erroneously, incorrectly, incorrect, mistake, mistakenly, typo, typographical, in fact, actually, amended, laterality]
  replacement: [should (read|have read|say|have said|state|have stated|instead read), (is|was) (corrected|amended|changed) to]

# The words of chest radiograph reports. docs/vocabulary.md gives the format.
# Case, hyphens and regular plurals do not matter; (one|other|) is a choice; the longest phrase wins.
schema_version: 1

sides:
  right: [right (sided|side|), rt]
  left: [left (sided|side|), lt]
  both: [bilateral, bilaterally, both, either, bibasilar, bibasal, biapical, bihilar]

anatomy:
  chest:
    terms: [chest, thorax, cardiopulmonary, cardio pulmonary, intrathoracic, cardiothoracic]
    regions: [lung, cardiac silhouette]
    denies: [opacity]
  lung:
    terms:
      - (lung|lobe|zone|pulmonary|parenchyma|parenchymal|hemithorax|hemithoraces|intrapulmonary|subpleural)
      - (lung field|aeration|airway|bronchial|bronchi|bronchus|peribronchial|azygos lobe|fissure|fissural)
    regions: [lung]
    denies: [opacity]
  lung volume:
    terms: [(lung|pulmonary|inspiratory|) volume, inspiration, inspiratory effort]
    regions: [lung]
    denies: [low lung volumes]
  interstitium:
    terms: [interstitium, interstitial (lung|) (marking|pattern|), (lung|pulmonary|bronchovascular|) marking]
    regions: [lung]
    denies: [interstitial markings]
  upper: {terms: [upper], regions: [upper lung zone], before: [lung, mid zone, base], denies: [opacity]}
  mid: {terms: [mid, middle], regions: [mid lung zone], before: [lung, base], denies: [opacity]}
  lower: {terms: [lower], regions: [lower lung zone], before: [lung, mid zone], denies: [opacity]}
  mid zone: {terms: [midlung, midzone], regions: [mid lung zone], denies: [opacity]}
  middle lobe: {terms: [middle lobe, rml, (minor|horizontal) fissure], regions: [mid lung zone], side: right, denies: [opacity]}
  lingula: {terms: [lingula, lingular], regions: [mid lung zone], side: left, denies: [opacity]}
  right upper lobe: {terms: [rul], regions: [upper lung zone], side: right, denies: [opacity]}
  left upper lobe: {terms: [lul], regions: [upper lung zone], side: left, denies: [opacity]}
  right lower lobe: {terms: [rll], regions: [lower lung zone], side: right, denies: [opacity]}
  left lower lobe: {terms: [lll, retrocardiac], regions: [lower lung zone], side: left, denies: [opacity]}
  base:
    terms: [base, basilar, basal, bibasilar, bibasal, infrahilar, cardiophrenic (angle|), lower (chest|thorax)]
    regions: [lower lung zone]
    denies: [opacity]
  apex: {terms: [apex, apices, apical, biapical], regions: [apical zone], denies: [opacity]}
  hilum:
    terms: [(hilum|hila|hilus|hilar|perihilar|parahilar|suprahilar|retrohilar|juxtahilar|bihilar)]
    regions: [hilar structures]
    denies: [hilar enlargement]
  vasculature:
    terms:
      - (pulmonary|) (vasculature|vascularity|vascular|vessel|venous|vein) (marking|pattern|)
      - bronchovascular
      - vascular engorgement (appear|is|are) within (normal limit|limit of normal)
    regions: [hilar structures]
    denies: [vascular congestion]
  pulmonary artery: {terms: [pulmonary (artery|arterial|trunk|outflow tract)], regions: [hilar structures]}
  pleura: {terms: [pleura, pleural (space|surface|)], regions: [lung], denies: [pleural effusion]}
  costophrenic angle:
    terms: [costophrenic (angle|sulcus|sulci|recess|), (posterior|lateral) (sulcus|sulci|recess), sulcus, sulci, cp angle]
    regions: [costophrenic angle]
    denies: [costophrenic blunting]
  diaphragm:
    terms: [diaphragm, hemidiaphragm, diaphragmatic, hemi diaphragm]
    regions: [hemidiaphragm]
    denies: [elevated hemidiaphragm]
  heart:
    terms:
      - (heart|cardiac) (silhouette|shadow|size|contour|)
      - (cardiothoracic ratio|cardiothymic silhouette|cardiac apex)
      - (left|right) (ventricle|ventricular|heart)
      - left (atrium|atrial)
    regions: [cardiac silhouette]
    denies: [cardiomegaly]
  heart part:
    terms: [(left|right|) (heart|cardiac) border, (mitral|aortic|tricuspid|) valve, mitral, coronary (artery|), pericardial, pericardium]
    regions: [cardiac silhouette]
  right atrium: {terms: [right (atrium|atrial)], regions: [right atrium]}
  cardiomediastinum:
    terms: [cardiomediastinal, cardio mediastinal, cardiomediastinum]
    regions: [upper mediastinum, cardiac silhouette]
    denies: [cardiomegaly, mediastinal widening]
    without: {mediastinal widening: cardiac}
  mediastinum:
    terms: [(superior|upper|) (mediastinum|mediastinal), paratracheal (stripe|), pretracheal, aorticopulmonary window, thoracic inlet]
    regions: [upper mediastinum]
    denies: [mediastinal widening]
  sternum: {terms: [sternum, sternal, retrosternal, substernal, esophagus, esophageal], regions: [mediastinum]}
  lymph node: {terms: [lymph (node|), node, nodal], regions: [hilar structures]}
  aorta:
    terms: [(thoracic|) (aorta|aortic) (arch|knob|)]
    regions: [aortic arch]
    denies: [aortic tortuosity]
  svc: {terms: [svc, superior vena cava, (brachiocephalic|innominate) vein], regions: [svc]}
  cavoatrial junction: {terms: [(cavoatrial|cavo atrial|caval atrial|atriocaval) (junction|)], regions: [cavoatrial junction]}
  trachea: {terms: [trachea, tracheal], regions: [trachea], denies: [mediastinal shift]}
  carina: {terms: [carina, subcarinal, infracarinal, carinal], regions: [carina]}
  spine:
    terms:
      - (thoracic|midthoracic|thoracolumbar|lumbar|cervical|t|) (spine|spinal|vertebra|vertebrae|vertebral)
      - (thoracolumbar|midthoracic|lumbar|cervical|paraspinal|endplate|disc|disk|intervertebral)
      - t(1|2|3|4|5|6|7|8|9|10|11|12)
      - l(1|2)
    regions: [spine]
    denies: [fracture]
  bones:
    terms: [(bone|bony|osseous|osseus|skeletal|skeleton|musculoskeletal) (thorax|)]
    regions: [spine, clavicle]
    denies: [fracture]
  soft tissues: {terms: [soft tissue], regions: [spine, clavicle]}
  shoulder:
    terms: [(clavicle|clavicular|shoulder|acromioclavicular|ac joint|glenohumeral|humerus|humeral|scapula|scapular|glenoid|supraclavicular|rotator cuff)]
    regions: [clavicle]
    denies: [fracture]
  rib: {terms: [(cervical|) rib, costochondral], regions: [lung], denies: [fracture]}
  chest wall: {terms: [chest wall, axilla, axillary, breast, nipple], regions: [lung]}
  abdomen:
    terms:
      - (abdomen|abdominal|stomach|gastric|bowel|colon|colonic|liver|hepatic|splenic|renal|gallbladder|epigastric|epigastrium|subdiaphragmatic)
      - (left|right|) upper (quadrant|abdomen|abdominal)
      - (gastroesophageal|esophagogastric) junction
    regions: [abdomen]
  elsewhere:
    terms:
      - (knee|ankle|foot|midfoot|hindfoot|forefoot|hip|pelvis|pelvic|femur|femoral|hand|wrist|elbow|forearm|tibial|calcaneal)
      - (patellofemoral|acetabulum|sacroiliac|scaphoid|metacarpal|compartment|subglottic|epiglottis|prevertebral|piriform sinus)
    regions: []

findings:
  cardiomegaly:
    terms: [cardiomegaly]
    described:
      - anatomy: [heart, cardiomediastinum]
        words: [enlarged, enlargement, large, borderline, prominent, prominence, dilated, increased, big, globular, above normal]
    regions: [cardiac silhouette]
    synonyms: true
  pleural effusion:
    terms: [(pleural|subpulmonic|) effusion, pleural fluid (collection|), hydrothorax, hemothorax, empyema, hydropneumothorax, hemopneumothorax]
    regions: [costophrenic angle]
    lung: true
    sided: true
  pneumothorax:
    terms: [pneumothorax, pneumothoraces, ptx, pleural air (collection|), pleural line, hydropneumothorax, hemopneumothorax]
    regions: [lung]
    lung: true
    sided: true
  opacity:
    terms: [(airspace|air space|alveolar|) (opacity|opacification), haziness, streakiness, opaque, opacified, nodular opacity, ground glass, groundglass]
    regions: [lung]
    lung: true
    sided: true
  atelectasis:
    terms: [atelectasis, atelectatic (change|), volume loss]
    described: [{anatomy: [lung, middle lobe, lingula], words: [collapse, collapsed]}]
    regions: [lung]
    lung: true
    sided: true
    family: opacity
  consolidation:
    terms:
      - (airspace|air space|alveolar|) (consolidation|infiltrate)
      - (airspace|air space|alveolar) (disease|process)
      - (pneumonia|bronchopneumonia|pneumonitis|consolidative (opacity|process|)|consolidated|infiltration|aspiration)
      - (infection|infectious (process|etiology|))
    regions: [lung]
    lung: true
    sided: true
    family: opacity
  edema:
    terms: [(pulmonary|) (interstitial|alveolar|) (pulmonary|) (edema|oedema)]
    regions: [lung]
    lung: true
  vascular congestion:
    terms: [(pulmonary|) (vascular|venous|) (congestion|engorgement|redistribution), cephalization, (volume|fluid) overload]
    described:
      - anatomy: [vasculature]
        words: [prominent, prominence, increased, engorged, congested, indistinct, indistinctness, accentuated, enlarged, hypertension]
    regions: [hilar structures]
    lung: true
  heart failure:
    terms: [chf, (congestive|) (heart|cardiac|) failure]
    regions: [lung, cardiac silhouette]
    synonyms: true
  interstitial markings:
    terms: [interstitial (lung|) (disease|change|abnormality), reticular, reticulonodular, reticulation, (kerley|) b line, peribronchial cuffing]
    described:
      - anatomy: [interstitium]
        words: [prominent, prominence, increased, coarse, coarsened, coarsening, accentuated, thickening, chronic, diffuse]
    regions: [lung]
    lung: true
  scarring:
    terms: [scar, scarring, fibrosis, fibrotic (change|), fibronodular, cicatrix]
    regions: [lung]
    lung: true
    sided: true
  nodule or mass:
    terms: [nodule (or|/) mass (lesion|), mass (or|/) nodule]
    regions: [lung]
    lung: true
    sided: true
  nodule:
    terms: [(dense|calcified|) nodule, nodularity, nodular (density|opacity)]
    regions: [lung]
    lung: true
    sided: true
    family: nodule or mass
  mass:
    terms: [mass (lesion|), tumor, neoplasm, malignancy, carcinoma, cancer, metastasis, metastases, metastatic disease]
    regions: [lung]
    lung: true
    sided: true
    roams: true
    family: nodule or mass
  granuloma:
    terms:
      - (calcified|calcific|) (granuloma|granulomata)
      - calcified nodule
      - (calcified|) granulomatous (disease|process|infection|change|sequela|sequelae|)
      - (histoplasmosis|histoplasmoma)
    regions: [lung]
    lung: true
    sided: true
  focal density: {terms: [(nodular|) density, dense nodule], regions: [lung], lung: true, sided: true, roams: true}
  low lung volumes:
    terms:
      - (hypoinflated|hypoinflation|hypoventilation|hypoventilated|hypoventilatory (change|)|underinflated|hypoexpanded|hypo inflated|under (expanded|inflated)|underexpanded)
      - (lower|small) lung volume
      - (bronchovascular|vascular|) (crowding|crowded)
    described: [{anatomy: [lung volume], words: [low, decreased, diminished, reduced, poor, shallow]}]
    regions: [lung]
    lung: true
  hyperinflation:
    terms:
      - (hyper|over)( |)(inflated|inflation|expanded|expansion|aerated|aeration|lucent|lucency)
      - (emphysema|emphysematous (change|disease|)|copd|air trapping|bulla|bullae|bullous (disease|change|))
      - (chronic|) obstructive (lung|pulmonary|airway|) disease
      - increased (retrosternal|ap) (airspace|air space|clear space|space|diameter)
    described:
      - {anatomy: [diaphragm], words: [flattened, flattening, flat]}
      - {anatomy: [lung volume], words: [large, increased, high]}
    regions: [lung]
    lung: true
  costophrenic blunting:
    terms: [blunting, blunted]
    regions: [costophrenic angle]
    lung: true
    sided: true
    synonyms: true
  pleural thickening:
    terms: [(pleural|) capping, pleural (plaque|reaction)]
    described: [{anatomy: [pleura, apex, lung, middle lobe], words: [thickening, thickened]}]
    regions: [lung]
    lung: true
    sided: true
  airway disease:
    terms: [bronchiectasis, bronchiectatic, bronchitis, bronchitic, bronchiolitis, (bronchial|peribronchial) (wall|) thickening, cystic fibrosis, reactive airway disease]
    regions: [lung]
    lung: true
  cavity: {terms: [cavity, cavitary (lesion|), cavitation, pneumatocele], regions: [lung], lung: true, sided: true}
  tuberculosis:
    terms: [tuberculosis, tuberculous (infection|disease|process|), tb]
    regions: [lung]
    lung: true
  elevated hemidiaphragm:
    terms: [eventration, diaphragmatic hump]
    described: [{anatomy: [diaphragm], words: [elevated, elevation, raised, high, tenting]}]
    regions: [hemidiaphragm]
    sided: true
  aortic tortuosity:
    terms: [tortuous, tortuosity, torturous, unfolded, unfolding, ectatic, ectasia]
    regions: [aortic arch]
  aortic calcification:
    terms: [atherosclerosis, atherosclerotic (calcification|change|disease|), vascular calcification]
    described: [{anatomy: [aorta], words: [calcified, calcification, calcific]}]
    regions: [aortic arch]
  aortic enlargement:
    terms: [aneurysm, aneurysmal, dissection]
    described: [{anatomy: [aorta], words: [dilated, dilation, dilatation, enlarged, enlargement, prominent, prominence]}]
    regions: [aortic arch]
  mediastinal widening:
    described:
      - {anatomy: [mediastinum], words: [widened, widening, wide, enlarged, enlargement, prominent, prominence, fullness]}
      - {anatomy: [cardiomediastinum], words: [widened, widening]}
    regions: [upper mediastinum]
  mediastinal shift:
    described: [{anatomy: [mediastinum, trachea, cardiomediastinum], words: [shift, shifted, deviation, deviated]}]
    regions: [upper mediastinum]
    roams: true
  hilar enlargement:
    terms: [pulmonary (arterial|artery|) hypertension]
    described: [{anatomy: [hilum, pulmonary artery], words: [enlarged, enlargement, prominent, prominence, fullness, large, dilated]}]
    regions: [hilar structures]
    sided: true
  adenopathy:
    terms: [adenopathy, lymphadenopathy]
    described: [{anatomy: [lymph node], words: [enlarged, enlargement, prominent]}]
    regions: [hilar structures, upper mediastinum]
    sided: true
    roams: true
  calcified lymph node:
    described: [{anatomy: [lymph node, hilum, mediastinum], words: [calcified, calcification, calcific]}]
    regions: [hilar structures]
    sided: true
    roams: true
  pericardial effusion: {terms: [pericardial (effusion|fluid)], regions: [cardiac silhouette], synonyms: true}
  fat pad: {terms: [(epicardial|pericardial) fat (pad|), fat pad], regions: [cardiac silhouette]}
  hiatal hernia: {terms: [(hiatal|hiatus|paraesophageal) hernia], regions: [mediastinum], synonyms: true}
  diaphragmatic hernia: {terms: [(diaphragmatic|bochdalek|morgagni) hernia], regions: [hemidiaphragm], sided: true}
  pneumomediastinum: {terms: [pneumomediastinum], regions: [mediastinum]}
  pneumoperitoneum:
    terms: [pneumoperitoneum, free (intraperitoneal|subdiaphragmatic|) (air|gas), (intraperitoneal|subdiaphragmatic) (free|) air]
    regions: [abdomen]
    synonyms: true
  subcutaneous emphysema: {terms: [(subcutaneous|soft tissue) (emphysema|air|gas)], regions: [lung], sided: true}
  scoliosis:
    terms: [(dextro|levo|kypho|roto|)( |)(scoliosis|scoliotic|curvature)]
    regions: [spine]
  kyphosis: {terms: [kyphosis, kyphotic (deformity|)], regions: [spine]}
  degenerative change:
    terms:
      - (degenerative|degenerate|arthritic|senescent|spondylitic|osteoarthritic) (disc|joint|) (change|disease|)
      - (spondylosis|osteophyte|spurring|spur|arthritis|osteoarthritis|dish|djd|syndesmophyte|degeneration|hyperostosis)
      - (endplate change|disc space narrowing)
    regions: [spine]
    roams: true
  fracture:
    terms: [fracture (deformity|), fractured, (compression|wedge) (deformity|fracture), wedging, callus, height loss]
    described: [{anatomy: [spine, rib, shoulder, bones], words: [deformity, deformed, injury, collapse, compression]}]
    regions: [spine, clavicle]
    sided: true
    roams: true
  dislocation: {terms: [dislocation, subluxation, malalignment], regions: [clavicle], sided: true, roams: true}
  bone lesion:
    terms: [(lytic|sclerotic|blastic|destructive) (lesion|focus|foci|process|), sclerosis, bone island]
    described: [{anatomy: [bones, rib, spine, shoulder], words: [lesion, destruction, lucency]}]
    regions: [spine, clavicle]
    sided: true
    roams: true
  osteopenia: {terms: [osteopenia, osteopenic, osteoporosis, demineralization, demineralized], regions: [spine, clavicle]}
  chest wall deformity: {terms: [pectus (excavatum|carinatum|) (deformity|)], regions: [mediastinum]}
  support device:
    terms:
      - (central|) (venous|) (catheter|line)
      - (picc (line|)|port|portacath|portacatheter|mediport|port a cath|ij|swan ganz)
      - (chest|endotracheal|et|enteric|feeding|nasogastric|ng|tracheostomy|gastrostomy|thoracostomy|) (tube|tubing)
      - (cardiac|) (pacemaker|pacer|defibrillator|icd|aicd|generator|device|lead|monitor)
      - (tracheostomy|gastrostomy|occluder|stimulator|neurostimulator|shunt|drain|stent|electrode|tip)
    regions: [mediastinum]
    sided: true
    roams: true
  surgical change:
    terms:
      - (postsurgical|postoperative|post surgical|post operative|postop|post op|surgical) (change|clip|)
      - (sternotomy|thoracotomy|cabg|cholecystectomy|mastectomy|lumpectomy|lobectomy|pneumonectomy|esophagectomy|resection|surgery|repair)
      - (clip|suture|wire|staple|screw|hardware|fusion|fixation|prosthesis|prostheses|prosthetic|replacement|implant|anchor)
      - (bypass|graft|grafting|arthroplasty|vertebroplasty|kyphoplasty|cerclage)
    regions: [mediastinum]
    sided: true
    roams: true
  foreign body: {terms: [foreign body, bullet, shrapnel, gunshot], regions: [lung], sided: true, roams: true}
  calcification:
    terms: [calcified, calcification, calcific]
    regions: [lung]
    sided: true
    roams: true
    fallback: true
  other abnormality:
    terms:
      - (abnormal|abnormality|disease|lesion|pathology|deformity|injury|lucency|irregularity|thickening|nodular|masslike|cyst)
      - (enlarged|enlargement|prominent|prominence|fullness|widened|widening|dilated|distended|obscured|obscuration|collapse)
      - (sarcoid|sarcoidosis|inflammation|hernia|chronic (lung|parenchymal|) change|not (clear|normal|intact)|than normal)
      - (retraction|paralysis|air fluid level)
    regions: [lung]
    sided: true
    roams: true
    fallback: true

cues:
  negation:
    - (no|without|neither|negative for|free of|free from|clear of|absence of|lack of)
    - (resolution|removal|clearing) of
    - (do|does|did) not (show|demonstrate|reveal|contain|have)
  negation_after:
    - (not|no longer) (definitely|clearly|) (seen|identified|present|visualized|visible|evident|appreciated|demonstrated|noted|apparent|detected)
    - (absent|resolved|removed|cleared|ruled out|none)
  not: [not]
  uncertainty:
    - (may|might|could|possible|possibly|possibility|probable|probably|likely|perhaps|maybe|presumed|presumably|favored|favors|unlikely|equivocal)
    - (question|questionable|questioned|suspect|suspected|versus|vs|differential|rule out)
    - (suggest|suggesting|suggestive|suggestion|suggested|concerning|concern|worrisome|suspicious for|suspicion)
    - (cannot|can not|not|difficult to) (be|) (entirely|completely|) (be|) (exclude|excluded|rule out|ruled out)
  normality:
    - (normal|normally|unremarkable|clear|intact|negative|sharp|is midline|wnl|preserved|maintained)
    - within (the|) (normal|) (limit|range) (of normal|)
    - (at|within|in|) (the|) (upper|top|high) (limit|range|) (of|) normal
    - (borderline|low|high) normal
    - vascular engorgement (appear|is|are) within (normal limit|limit of normal)
    - not remarkable
    - (well|normally|adequately) (expanded|aerated|inflated)
  anything: [abnormality, disease, process, finding, pathology, injury, acute change]
  exception: [otherwise, remainder, remaining, elsewhere, other, else, additional]
  severity:
    - (mild|mildly|minimal|minimally|slight|slightly|small|tiny|trace|subtle|moderate|moderately|borderline)
    - (large|severe|severely|marked|markedly|extensive|massive|significant|significantly|sizable)
    - (at|within|in|) (the|) (upper|top|high) (limit|range|) (of|) normal
    - (borderline|low|high) normal
    - (well|normally|adequately) (expanded|aerated|inflated)
  affirmation:
    - (mild|mildly|minimal|minimally|slight|slightly|small|tiny|trace|moderate|moderately|severe|marked|extensive)
    - (the|a|an|some|stable|unchanged|persistent|chronic|old|healed|scattered|probable|possible|likely|low|§)
  subject: [there (is|are|has been|have been|was|were|appear to be|may be)]
  verb: [is, are, was, were, has, have, appear, remain, demonstrate, show, reveal, seem, measure]
  preposition: [in, at, on, within, over, overlying, projecting, near, behind, along, adjacent to, under, beneath, below, above, throughout, involving]
  nearby: [adjacent, associated, underlying, surrounding, compressive, ipsilateral]
  comma: [","]
  and: [and, as well as]
  or: [or, nor, /, and/or, versus, vs]
  with: [with, causing, superimposed on, resulting in, in addition to]
  explanation:
    - (which|that|to suggest|to indicate|suggest|suggesting|suggestive of|concerning for|worrisome for|suspicious for)
    - (consistent|compatible|in keeping) with
    - (may|might|could|likely|probably|possibly|most likely|) (represent|representing|reflect|reflecting|indicate|indicating)
    - (may be|could be|likely|probably|possibly|) (due|secondary|related) to
  stop: [;, but, however, although, though, otherwise, except (for|), aside from, apart from, other than, whereas, while, allowing for, accounting for, given, despite]
  filler:
    - (the|a|an|of|to|for|be|been|it|this|these|any|also|specifically|overall|grossly|essentially|both)
    - (seen|noted|identified|present|demonstrated|visualized|visible|evident|appreciated|observed|apparent|appearing)
    - (do|does|evidence|sign|radiographic|radiographically|definite|obvious|typical)
    - (size|sized|contour|silhouette|appearance|configuration|structure|region|area|thoracic)
  neutral:
    - (no|without) (significant|appreciable|substantial|definite|) (interval|) (change|increase|decrease|improvement|progression|worsening) (in|of|)
    - (not|no longer) (significantly|) (changed|increased|improved)
    - (partial|incomplete|near complete|nearly complete|near|some) (interval|) (resolution|clearing) of
    - (partially|nearly|almost|largely|mostly|incompletely|not) (completely|) (resolved|cleared)
    - not (seen|present|visualized|identified|evident) (on|in) (the|) (prior|previous|lateral|comparison)
    - not (seen|present|visualized|identified|evident) (previously|before)
    - (bone density|clear space|sharp (margin|border|edge)|chest (x ray|radiograph|ct|film)|mass effect|thoracic cavity)

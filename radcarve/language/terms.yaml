# The sides, anatomy and findings of chest radiograph reports. docs/reference/vocabulary.md gives the format.
# Case, hyphens and regular plurals do not matter; (one|other|) is a choice; the longest phrase wins.

sides:
  right: [right (sided|side|), rt, hyperlucent right hemithorax]
  left: [left (sided|side|), lt, hyperlucent left hemithorax]
  both: [bilateral, bilaterally, (both|either) (side|), each side, bibasilar, bibasal, bibasally, biapical, biapically, bihilar]

anatomy:
  chest:
    terms: [chest, thorax, cardiopulmonary, cardio pulmonary, intrathoracic, cardiothoracic]
    regions: [lung, cardiac silhouette]
    denies: [opacity]
  lung:
    terms:
      - (lung|lobe|zone|pulmonary|parenchyma|parenchymal|hemithorax|hemithoraces|intrapulmonary|subpleural)
      - (lung field|aeration|airway|bronchial|bronchi|bronchus|peribronchial|azygos lobe|fissure|fissural|lobar)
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
  mid zone: {terms: [midlung, midzone, midfield], regions: [mid lung zone], denies: [opacity]}
  middle lobe: {terms: [middle lobe, rml, (minor|horizontal) fissure], regions: [mid lung zone], side: right, denies: [opacity]}
  lingula: {terms: [lingula, lingular], regions: [mid lung zone], side: left, denies: [opacity]}
  right upper lobe: {terms: [rul], regions: [upper lung zone], side: right, denies: [opacity]}
  left upper lobe: {terms: [lul], regions: [upper lung zone], side: left, denies: [opacity]}
  right lower lobe: {terms: [rll], regions: [lower lung zone], side: right, denies: [opacity]}
  left lower lobe: {terms: [lll, retrocardiac, retro cardiac], regions: [lower lung zone], side: left, denies: [opacity]}
  base:
    terms: [base, basilar, basal, basally, bibasilar, bibasal, bibasally, paracardiac, infrahilar, cardiophrenic (angle|), lower (chest|thorax)]
    regions: [lower lung zone]
    denies: [opacity]
  apex: {terms: [apex, apices, apical, apically, biapical, biapically], regions: [apical zone], denies: [opacity]}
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
  pleura: {terms: [pleura, pleurae, pleural (space|surface|cavity|)], regions: [lung], denies: [pleural effusion]}
  costophrenic angle:
    terms: [(costophrenic|costo phrenic|costodiaphragmatic) (angle|sulcus|sulci|recess|sinus|sinuses|), (posterior|lateral) (sulcus|sulci|recess), sulcus, sulci, cp angle]
    regions: [costophrenic angle]
    denies: [costophrenic blunting]
  diaphragm:
    terms: [diaphragm, hemidiaphragm, diaphragmatic, hemidiaphragmatic, hemi diaphragm, (hemi|)dome, cupola]
    regions: [hemidiaphragm]
    denies: [elevated hemidiaphragm]
  heart:
    terms:
      - (heart|cardiac) (silhouette|shadow|size|contour|outline|diameter|)
      - ((cardiothoracic|cardio thoracic) (ratio|index)|(cardiothymic|cardiopericardial|cardiovascular) silhouette|cardiac apex)
      - (left|right) (ventricle|ventricular|heart)
      - left (atrium|atrial)
    regions: [cardiac silhouette]
    denies: [cardiomegaly]
  heart part:
    terms: [(heart|cardiac) border, (mitral|aortic|tricuspid|) valve, mitral, coronary (artery|), pericardial, pericardium]
    regions: [cardiac silhouette]
    instead: {pericardial effusion: [pleural effusion], other abnormality: [mass]}
  right heart border: {terms: [right (heart|cardiac) (border|margin)], regions: [cardiac silhouette], side: right}
  left heart border: {terms: [left (heart|cardiac) (border|margin)], regions: [cardiac silhouette], side: left}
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
    instead: {mediastinal mass: [mass, nodule, nodule or mass]}
  sternum:
    terms: [sternum, sternal, retrosternal, substernal, esophagus, esophageal, thymus, thymic]
    regions: [mediastinum]
    instead: {mediastinal mass: [mass]}
  lymph node: {terms: [lymph (node|), node, nodal], regions: [hilar structures], instead: {adenopathy: [mass]}}
  aorta:
    terms: [(thoracic|) (aorta|aortic) (arch|knob|)]
    regions: [aortic arch]
    denies: [aortic tortuosity]
  svc: {terms: [svc, superior vena cava, (brachiocephalic|innominate) vein], regions: [svc]}
  cavoatrial junction: {terms: [(cavoatrial|cavo atrial|caval atrial|atriocaval) (junction|)], regions: [cavoatrial junction]}
  trachea: {terms: [trachea, tracheal], regions: [trachea], denies: [mediastinal shift], instead: {mediastinal mass: [mass]}}
  carina: {terms: [carina, subcarinal, infracarinal, carinal], regions: [carina]}
  spine:
    terms:
      - (thoracic|midthoracic|thoracolumbar|lumbar|cervical|t|) (spine|spinal|vertebra|vertebrae|vertebral)
      - (thoracolumbar|midthoracic|lumbar|cervical|paraspinal|endplate|disc|disk|intervertebral)
      - t(1|2|3|4|5|6|7|8|9|10|11|12)
      - l(1|2)
    regions: [spine]
    denies: [fracture]
    instead: &bone {bone lesion: [mass], other abnormality: [edema, consolidation]}
  bones:
    terms: [(bone|bony|osseous|osseus|skeletal|skeleton|musculoskeletal) (thorax|)]
    regions: [spine, clavicle]
    denies: [fracture]
    instead: *bone
  soft tissues:
    terms: [soft tissue, subcutaneous, skin]
    regions: [spine, clavicle]
    instead: {soft tissue abnormality: [edema]}
  shoulder:
    terms:
      - (clavicle|clavicular|shoulder|acromioclavicular|ac joint|glenohumeral|humerus|humeral|scapula|scapular|glenoid|supraclavicular|rotator cuff)
      - (humeral|surgical) neck
    regions: [clavicle]
    denies: [fracture]
    instead: {other abnormality: [mass, edema, pleural effusion]}
  rib: {terms: [(cervical|) rib, rib cage, ribcage, thoracic cage, costochondral], regions: [lung], denies: [fracture], instead: *bone}
  chest wall:
    terms: [(chest|body) wall, axilla, axillary, breast, nipple]
    regions: [lung]
    instead: &soft
      soft tissue abnormality: [opacity, mass, nodule, nodule or mass, edema, consolidation, cavity, scarring, pleural effusion]
      subcutaneous emphysema: [hyperinflation]
  neck: {terms: [neck, thyroid, laryngeal], regions: [trachea], instead: *soft}
  abdomen:
    terms:
      - (abdomen|abdominal|stomach|gastric|bowel|colon|colonic|liver|hepatic|splenic|renal|gallbladder|epigastric|epigastrium|subdiaphragmatic)
      - (kidney|ureter|ureteric|adrenal|spleen|pancreas|flank|duodenum|duodenal)
      - (left|right|) upper (quadrant|abdomen|abdominal)
      - (gastroesophageal|esophagogastric) junction
    regions: [abdomen]
    instead: {other abnormality: [opacity, mass, nodule, nodule or mass, edema, consolidation, cavity, scarring]}
  elsewhere:
    terms:
      - (knee|ankle|foot|midfoot|hindfoot|forefoot|hip|pelvis|pelvic|femur|femoral|hand|wrist|elbow|forearm|tibial|calcaneal)
      - (patellofemoral|acetabulum|sacroiliac|scaphoid|metacarpal|compartment|subglottic|epiglottis|prevertebral|piriform sinus)
      - (tibia|fibula|patella|suprapatellar|malleolus|malleolar|metatarsal|finger|thumb|toe|phalanx|radius|ulna|leg|pedal)
      - ((frontal|ethmoid|sphenoid|nasal) (sinus|sinuses|bone)|facial|zygoma|zygomatic|orbit|orbital)
      - (skull|brain|mandible|mastoid|paranasal|maxillary|bladder|kub|joint effusion)
    regions: []
    instead:
      other abnormality:
        [pleural effusion, edema, opacity, mass, nodule, focal density, consolidation, fracture, dislocation, degenerative change,
         bone lesion, osteopenia, surgical change, foreign body, calcification, soft tissue abnormality, other abnormality]

findings:
  cardiomegaly:
    terms: [cardiomegaly]
    described:
      - anatomy: [heart, cardiomediastinum]
        words: [enlarged, enlargement, large, borderline, prominent, prominence, dilated, increased, increase, larger, big, globular, above normal, raised, bulky, enlarging, (bigger|larger) than normal, exceed normal (limit|)]
    regions: [cardiac silhouette]
    synonyms: true
  pleural effusion:
    terms:
      - (pleural|subpulmonic|subpulmonary|parapneumonic|) effusion
      - &effusions (pleural (and|or) pericardial|pericardial (and|or) pleural) effusion
      - (pleural fluid (collection|)|fluid (track|tracking|layering)|pleural collection|meniscus (sign|))
      - (hydrothorax|hemothorax|haemothorax|chylothorax|empyema|(hydro|hemo|haemo|pyo)( |)pneumothorax)
    described: [{anatomy: [pleura, costophrenic angle, base], words: [fluid (collection|)]}]
    regions: [costophrenic angle]
    resolves: true
    lung: true
    sided: true
  pneumothorax:
    terms: [pneumothorax, pneumothoraces, ptx, pleural (air|gas) (collection|), pleural (line|edge), (hydro|hemo|haemo|pyo)( |)pneumothorax]
    described: [{anatomy: [pleura], words: [air, gas]}]
    regions: [lung]
    resolves: true
    lung: true
    sided: true
  opacity:
    terms:
      - (airspace|air space|alveolar|) (opacity|opacification|shadowing)
      - (haziness|haze|streakiness|opaque|opacified|radiopacity|nodular opacity|ground glass|groundglass|veiling|(reduced|decreased) (transparency|translucency|transradiancy)|white( |)out)
      - (patchy|hazy|fluffy|streaky|confluent|ill defined|homogeneous|inhomogeneous|airspace|air space|alveolar) shadow
      - (airspace|air space|alveolar) (change|filling|abnormality|pattern|throughout)
    described: [{anatomy: [lung, upper, mid, lower, mid zone, base, apex], words: [shadow, hazy, patch]}]
    regions: [lung]
    appearance: true
    lung: true
    sided: true
  atelectasis:
    terms: [atelectasis, atelectases, atelectatic (change|), volume loss, loss of (lung|) volume, collapse, airless]
    described:
      - anatomy: [lung, middle lobe, lingula, right upper lobe, left upper lobe, right lower lobe, left lower lobe]
        words: [collapse, collapsed]
    regions: [lung]
    resolves: true
    lung: true
    sided: true
    family: opacity
  consolidation:
    terms:
      - (airspace|air space|alveolar|) (consolidation|infiltrate)
      - (airspace|air space|alveolar) (disease|process)
      - (pneumonia|bronchopneumonia|pneumonitis|consolidative (opacity|process|)|consolidated|infiltration|aspiration)
      - (infection|(infectious|infective) (process|etiology|aetiology|change|focus|))
      - (pneumonic (change|process|patch|)|consolidative change|air bronchogram|condensation|inflammatory (change|consolidation))
    regions: [lung]
    resolves: true
    lung: true
    sided: true
    family: opacity
  edema:
    terms: [(pulmonary|) (interstitial|alveolar|) (pulmonary|) (edema|oedema|edematous|oedematous)]
    regions: [lung]
    resolves: true
    lung: true
  vascular congestion:
    terms:
      - (pulmonary|) (vascular|venous|) (congestion|engorgement|redistribution)
      - (upper (lobe|zone)|) (blood|venous|vascular|) diversion
      - (cephalization|cephalisation|(volume|fluid) overload|plethora|plethoric|congested|congestive change)
    described:
      - anatomy: [vasculature]
        words: [prominent, prominence, increased, engorged, congested, indistinct, indistinctness, accentuated, enlarged, hypertension, distended, distension, distention, dilated]
    regions: [hilar structures]
    resolves: true
    lung: true
  heart failure:
    terms: [chf, (congestive|) (heart|cardiac|left ventricular|) failure, cardiac decompensation]
    regions: [lung, cardiac silhouette]
    resolves: true
    synonyms: true
  interstitial markings:
    terms: [interstitial (lung|) (disease|change|abnormality), reticular, reticulonodular, reticulation, (kerley|) b line, (kerley|septal) line, septal thickening, peribronchial cuffing]
    described:
      - anatomy: [interstitium]
        words: [prominent, prominence, increased, coarse, coarsened, coarsening, accentuated, thickening, chronic, diffuse]
    regions: [lung]
    lung: true
  scarring:
    terms: [scar, scarring, fibrosis, fibrotic (change|), fibronodular, fibrocalcific, cicatrix, honeycombing]
    regions: [lung]
    lung: true
    sided: true
  nodule or mass:
    terms: [nodule (or|/) mass (lesion|), mass (or|/) nodule]
    regions: [lung]
    lung: true
    sided: true
  nodule:
    terms: [(dense|calcified|) nodule, nodularity, nodular (density|opacity|shadow|shadowing|lesion|image|focus|foci), micronodule, (coin|cannonball|cannon ball) lesion]
    regions: [lung]
    resolves: true
    lung: true
    sided: true
    family: nodule or mass
  mass:
    terms: [mass (lesion|), tumor, tumour, neoplasm, neoplasia, neoplastic, malignant, mesothelioma, malignancy, carcinoma, cancer, metastasis, metastases, metastatic disease]
    regions: [lung]
    resolves: true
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
  focal density: {terms: [(nodular|) density, dense nodule], regions: [lung], appearance: true, lung: true, sided: true, roams: true}
  low lung volumes:
    terms:
      - (hypoinflated|hypoinflation|hypoventilation|hypoventilated|hypoventilatory (change|)|underinflated|hypoexpanded|hypo inflated|under (expanded|inflated)|underexpanded)
      - ((lower|small) lung volume|low in volume|(lung|) volume (are|remain) (slightly|somewhat|) lower)
      - (bronchovascular|vascular|) (crowding|crowded)
    described: [{anatomy: [lung volume], words: [low, decreased, decreasing, diminished, reduced, poor, shallow]}]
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
    described: [{anatomy: [costophrenic angle], words: [blunt, obliterated, obliteration, effaced, effacement, pinching]}]
    regions: [costophrenic angle]
    lung: true
    sided: true
    synonyms: true
  pleural thickening:
    terms: [(pleural|) capping, (pleural|apical) cap, pleural (plaque|reaction)]
    described: [{anatomy: [pleura, apex, lung, middle lobe, pleural effusion, costophrenic blunting], words: [thickening, thickened]}]
    regions: [lung]
    lung: true
    sided: true
  airway disease:
    terms: [bronchiectasis, bronchiectatic, bronchitis, bronchitic, bronchiolitis, (bronchial|peribronchial) (wall|) thickening, cystic fibrosis, reactive airway disease]
    regions: [lung]
    lung: true
    sided: true
  cavity: {terms: [cavity, (cavitary|cavitating|cavitatory) (lesion|), cavitation, pneumatocele, abscess], regions: [lung], resolves: true, lung: true, sided: true}
  tuberculosis:
    terms: [tuberculosis, tuberculous (infection|disease|process|), tb, koch (s|)]
    regions: [lung]
    resolves: true
    lung: true
  elevated hemidiaphragm:
    terms: [eventration, diaphragmatic hump]
    described: [{anatomy: [diaphragm], words: [elevated, elevation, raised, high, tenting, tented, high riding]}]
    regions: [hemidiaphragm]
    sided: true
  aortic tortuosity:
    terms: [tortuous, tortuosity, torturous, unfolded, unfolding, ectatic, ectasia]
    described: [{anatomy: [aorta], words: [elongated, elongation, uncoiled, uncoiling]}]
    regions: [aortic arch]
  aortic calcification:
    terms: [atherosclerosis, atheroma, (atherosclerotic|atheromatous) (calcification|change|disease|), vascular calcification]
    described: [{anatomy: [aorta], words: [calcified, calcification, calcific]}]
    regions: [aortic arch]
  aortic enlargement:
    terms: [aneurysm, aneurysmal, dissection]
    described: [{anatomy: [aorta], words: [dilated, dilation, dilatation, enlarged, enlargement, prominent, prominence]}]
    regions: [aortic arch]
    resolves: true
  mediastinal widening:
    described:
      - {anatomy: [mediastinum], words: [widened, widening, wide, broad, broadened, enlarged, enlargement, prominent, prominence, fullness]}
      - {anatomy: [cardiomediastinum], words: [widened, widening]}
    regions: [upper mediastinum]
  mediastinal mass:
    terms: [(mediastinal|paraspinal|paravertebral) mass, (goiter|goitre|thymoma)]
    regions: [upper mediastinum]
    sided: true
    resolves: true
  mediastinal shift:
    described: [{anatomy: [mediastinum, trachea, cardiomediastinum], words: [shift, shifted, deviation, deviated, displaced (to|towards), displacement, pushed, pulled]}]
    regions: [upper mediastinum]
    roams: true
  hilar enlargement:
    terms: [pulmonary (arterial|artery|) hypertension]
    described: [{anatomy: [hilum, pulmonary artery], words: [enlarged, enlargement, prominent, prominence, fullness, large, dilated, bulky, plump]}]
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
  pericardial effusion: {terms: [pericardial (effusion|fluid), *effusions], regions: [cardiac silhouette], synonyms: true}
  fat pad: {terms: [(epicardial|pericardial) fat (pad|), fat pad], regions: [cardiac silhouette]}
  hiatal hernia: {terms: [(hiatal|hiatus|paraesophageal) hernia], regions: [mediastinum], synonyms: true, resolves: true}
  diaphragmatic hernia: {terms: [(diaphragmatic|bochdalek|morgagni) hernia], regions: [hemidiaphragm], sided: true}
  pneumomediastinum: {terms: [pneumomediastinum], regions: [mediastinum]}
  pneumoperitoneum:
    terms:
      - (pneumoperitoneum|free (intraperitoneal|subdiaphragmatic|subphrenic|) (air|gas))
      - (intraperitoneal|subdiaphragmatic|subphrenic) (free|) (air|gas)
      - (air|gas) (under|beneath|below) (the|both|) (right|) (diaphragm|hemidiaphragm|dome)
    regions: [abdomen]
    synonyms: true
  subcutaneous emphysema: {terms: [(subcutaneous|soft tissue|surgical|chest wall) (emphysema|air|gas)], described: [{anatomy: [soft tissues, chest wall], words: [air, gas]}], regions: [lung], sided: true}
  soft tissue abnormality: {terms: [soft tissue swelling, swelling, anasarca], regions: [lung], sided: true, roams: true}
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
    terms: [fracture (deformity|line|), fractured, (compression|wedge) (deformity|fracture|collapse), flail (segment|chest), wedging, callus, height loss]
    described: [{anatomy: [spine, rib, shoulder, bones], words: [deformity, deformed, injury, collapse, collapsed, compression, broken]}]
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
  osteopenia: {terms: [osteopenia, osteopenic, osteopaenia, osteoporosis, osteoporotic, deminerali(z|s)(ation|ed)], regions: [spine, clavicle]}
  chest wall deformity: {terms: [pectus (excavatum|carinatum|) (deformity|)], regions: [mediastinum]}
  support device:
    terms:
      - (central|) (venous|) (catheter|line)
      - (support|monitoring) (apparatus|equipment|hardware)
      - (picc (line|)|port|portacath|portacatheter|mediport|port a cath|ij|swan ganz)
      - (chest|endotracheal|et|enteric|feeding|nasogastric|ng|tracheostomy|gastrostomy|thoracostomy|) (tube|tubing)
      - (cardiac|) (pacemaker|pacer|defibrillator|icd|aicd|generator|device|lead|monitor)
      - (tracheostomy|gastrostomy|occluder|stimulator|neurostimulator|shunt|drain|stent|electrode|tip)
      - (cannula|cannulae|pigtail|hickman|permcath|vascath|dobhoff|sheath|loop recorder|balloon pump|pacing (wire|system)|intubated)
    regions: [mediastinum]
    resolves: true
    sided: true
    roams: true
  surgical change:
    terms:
      - (postsurgical|postoperative|post surgical|post operative|postop|post op|surgical) (change|clip|)
      - (sternotomy|thoracotomy|cabg|cholecystectomy|mastectomy|lumpectomy|lobectomy|pneumonectomy|esophagectomy|resection|surgery|repair|bullectomy|segmentectomy|thoracoplasty)
      - (clip|suture|wire|staple|screw|hardware|fusion|fixation|prosthesis|prostheses|prosthetic|replacement|implant|anchor)
      - (bypass|graft|grafting|arthroplasty|vertebroplasty|kyphoplasty|cerclage)
    regions: [mediastinum]
    sided: true
    roams: true
  broken device:
    terms: [broken device]
    described: [{anatomy: [support device, surgical change], words: [broken]}]
    regions: [mediastinum]
    sided: true
    roams: true
  foreign body: {terms: [foreign (body|object), bullet, shrapnel, gunshot, buckshot, pellet, (ballistic|metallic|metal) fragment], regions: [lung], sided: true, roams: true}
  calcification:
    terms: [calcified, calcification, calcific]
    regions: [lung]
    sided: true
    roams: true
    fallback: true
  other abnormality:
    terms:
      - (abnormal|abnormality|disease|lesion|pathology|deformity|injury|lucency|irregularity|thickening|nodular|masslike|cyst)
      - (enlarged|enlargement|prominent|prominence|fullness|widened|widening|dilated|distended|obscured|obscuration|bulky)
      - (sarcoid|sarcoidosis|inflammation|hernia|chronic (lung|parenchymal|) change|not (clear|normal|intact)|than normal)
      - hyperlucent (right|left|) hemithorax
      - (retraction|paralysis|air fluid level|contusion|hematoma|haematoma|ards|(chronic|post|old) inflammatory change)
    regions: [lung]
    sided: true
    roams: true
    fallback: true

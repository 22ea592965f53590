# Short forms, and the words that they are read and stored as. Case does not matter. docs/reference/vocabulary.md gives the format.

abbreviations:
  # Sides and zones
  r: right
  l: left
  rt: right
  lt: left
  b/l: bilateral
  bilat: bilateral
  l spine: lumbar spine
  l-spine: lumbar spine
  ruz: right upper zone
  rmz: right mid zone
  rlz: right lower zone
  luz: left upper zone
  lmz: left mid zone
  llz: left lower zone
  uz: upper zone
  mz: mid zone
  lz: lower zone
  ul: upper lobe
  ll: lower lobe
  bll: bilateral lower lobe
  bul: bilateral upper lobe
  blz: bilateral lower zone
  buz: bilateral upper zone
  ruq: right upper quadrant
  luq: left upper quadrant
  # Anatomy
  cp angle: costophrenic angle
  cp angles: costophrenic angles
  c.p. angle: costophrenic angle
  c.p. angles: costophrenic angles
  cpa: costophrenic angle
  cpas: costophrenic angles
  ctr: cardiothoracic ratio
  ct ratio: cardiothoracic ratio
  cmc: cardiomediastinal contour
  cms: cardiomediastinal silhouette
  caj: cavoatrial junction
  pulm: pulmonary
  vasc: vascular
  bv markings: bronchovascular markings
  # Findings
  pna: pneumonia
  lrti: lower respiratory tract infection
  atx: atelectasis
  atel: atelectasis
  consol: consolidation
  consolid: consolidation
  consolidn: consolidation
  cardiomeg: cardiomegaly
  atelect: atelectasis
  effn: effusion
  vol: volume
  vols: volumes
  bibas: bibasal
  rij: right IJ
  lij: left IJ
  infil: infiltrate
  opac: opacity
  ggo: ground glass opacity
  ggos: ground glass opacities
  eff: effusion
  effs: effusions
  pl eff: pleural effusion
  pl. eff: pleural effusion
  pl. effusion: pleural effusion
  pnx: pneumothorax
  pntx: pneumothorax
  ptxs: pneumothoraces
  pneumo: pneumothorax
  pneumo-thorax: pneumothorax
  hydroptx: hydropneumothorax
  hemoptx: hemopneumothorax
  cmg: cardiomegaly
  mild cm: mild cardiomegaly
  moderate cm: moderate cardiomegaly
  stable cm: stable cardiomegaly
  ccf: congestive cardiac failure
  lvf: left ventricular failure
  apo: acute pulmonary oedema
  ild: interstitial lung disease
  spn: solitary pulmonary nodule
  mets: metastases
  ptb: pulmonary tuberculosis
  fx: fracture
  fxs: fractures
  "rib #": rib fracture
  "ribs #": rib fractures
  "clavicle #": clavicle fracture
  "# r": fracture of right
  "# l": fracture of left
  "# rt": fracture of right
  "# lt": fracture of left
  "# right": fracture of right
  "# left": fracture of left
  "# of": fracture of
  subq: subcutaneous
  sq emphysema: subcutaneous emphysema
  sc emphysema: subcutaneous emphysema
  degen: degenerative
  nad: no abnormality detected
  # Devices
  ett: endotracheal tube
  ngt: nasogastric tube
  ogt: orogastric tube
  cvc: central venous catheter
  cvl: central venous line
  icc: intercostal catheter
  ppm: permanent pacemaker
  iabp: intra-aortic balloon pump
  lvad: ventricular assist device
  # Other words
  w/o: without
  w/out: without
  w/: with
  c/w: consistent with
  s/o: suggestive of
  f/s/o: features suggestive of
  e/o: evidence of
  r/o: rule out
  h/o: history of
  hx: history
  s/p: status post
  f/u: follow-up
  d/t: due to
  "+/-": and/or
  "±": and/or
  v.: versus
  adj: adjacent
  assoc: associated
  subseg: subsegmental
  neg: negative
  "-ve": negative
  "+ve": positive
  "(-)": "(negative)"
  "(+)": "(positive)"
  nl: normal
  nml: normal
  poss: possible
  prob: probable
  mod: moderate
  sm: small
  lg: large
  eval: evaluate
  sob: shortness of breath
  cxr: chest x-ray
  # Contractions
  isn't: is not
  aren't: are not
  wasn't: was not
  weren't: were not
  hasn't: has not
  haven't: have not
  don't: do not
  doesn't: does not
  didn't: did not
  can't: cannot
  couldn't: could not
  there's: there is
  isnt: is not
  dont: do not
  doesnt: does not
  cant: cannot
  # Spellings
  visualised: visualized
  non-enlarged: not enlarged
  nonenlarged: not enlarged
  unenlarged: not enlarged
  plueral: pleural
  plural: pleural
  homogenous: homogeneous
  bi-basal: bibasal
  bi-basilar: bibasilar
  bi-apical: biapical
  bi-lateral: bilateral

# The first meaning that has one of its words nearby holds. With none, the short form stays an unknown word.
ambiguous:
  asd:
    - {means: atrial septal defect, near: [closure, closed, occluder, occlusion, device, repair, repaired, amplatzer, shunt, septal, secundum, vsd, pfo, known, history, hx]}
    - {means: airspace disease, near: [(lobe|lung|zone|base|basal|basilar|bibasilar|bibasal|perihilar|retrocardiac|(r|l)(u|m|l)(l|z)), (patchy|focal|multifocal|diffuse|dense|confluent|right|left|r|l|bilateral|bilat|b/l), (effusion|eff|pneumothorax|ptx|atelectasis|atx|edema)]}
  lad:
    - {means: anterior descending coronary artery, near: [stent, stented, stenting, graft, lima, coronary, artery, territory, pci, calcification, calcifications, rca, bypass]}
    - {means: lymphadenopathy, near: [hilar, perihilar, mediastinal, paratracheal, subcarinal, axillary, supraclavicular, bulky, no, without, mass, nodule]}
  pvc:
    - {means: pulmonary vascular congestion, near: [mild, moderate, severe, central, no, edema, oedema, effusion, eff, cardiomegaly, cm, chf]}
  cm:
    - {means: cardiomegaly, near: [edema, oedema, congestion, pvc, chf]}
  htx:
    - {means: heart transplant, near: [s/p, post, sternotomy, prior, history, hx]}
    - {means: hemothorax, near: [right, left, r, l, small, moderate, large, no, ptx, pneumothorax]}
  trach:
    - {means: trachea, near: [midline, central, deviated, deviation, shift, shifted]}
    - {means: tracheostomy, near: [tube, place, position, tip, collar, stable, unchanged, new, removed, picc, ngt]}

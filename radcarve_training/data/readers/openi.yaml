# The words that Open-i's de-identification replaced with XXXX, where their context makes them sure.
# Regular expressions, applied in order and ignoring case.
redactions:
  - {match: '\bx-XXXX', write: x-ray}
  - {match: '\b((?:right|left)(?:-sided)? chest) XXXX(?=.{0,50}\btip\b.{0,50}(?:svc|vena|atri|cavo))', write: '\1 port'}
  - {match: '\binjection XXXX(?= has its tip)', write: injection port}
  - {match: 'XXXX-a-XXXX', write: port}
  - {match: '\b(costophrenic|cardiophrenic) XXXX(?= (?:are|appear|remain)\b)', write: '\1 angles'}
  - {match: '\b((?:both|bilateral) (?:\w+ )?costophrenic) XXXX(?! blunt)', write: '\1 angles'}
  - {match: '\b(costophrenic|cardiophrenic) XXXX', write: '\1 angle'}
  - {match: '\b(an? (?:[\w-]+ ){0,4}lymph) XXXX', write: '\1 node'}
  - {match: '\blymph XXXX(?= (?:is|calcification|enlargement))', write: lymph node}
  - {match: '\blymph XXXX', write: lymph nodes}
  - {match: '\bsternotomy XXXX(?= is\b)', write: sternotomy wire}
  - {match: '\bsternotomy XXXX', write: sternotomy wires}
  - {match: '\bXXXX (?=sternotomy)'}
  - {match: '(?<!of the )\baortic XXXX(?= (?:are|appear)\b)', write: aortic contours}
  - {match: '\bthe aortic XXXX', write: the aorta}
  - {match: '\baortic XXXX (?=calcif)', write: 'aortic '}
  - {match: '\bpulmonary XXXX(?= (?:are|appear|and|within)\b)', write: pulmonary vessels}
  - {match: '\blung XXXX(?= (?:are|appear) (?:\w+ )?clear)', write: lungs}
  - {match: '^(The )?XXXX(?= are (?:\w+ )?clear)', write: '\1lungs'}
  - {match: '\b(bilateral|both) lung XXXX', write: both lungs}
  - {match: '\bheart XXXX(?= (?:is|within|normal|and)\b)', write: heart size}
  - {match: '\bsuperior XXXX(?=\W*$)', write: superior vena cava}
  - {match: '\bbowel XXXX pattern', write: bowel gas pattern}
  - {match: '\bfat XXXX', write: fat pad}
  - {match: '\b(fusion|fixation|orthopedic) XXXX(?! (?:are|of)\b)', write: '\1 hardware'}
  - {match: '\b(remains?|is|are) in XXXX', write: '\1 in place'}
  - {match: '\bnote (?:is )?XXXX of\b', write: there is}
  - {match: '\bno XXXX of (?=a |pleural|pneum|active|acute|focal)', write: 'no evidence of '}
  - {match: '\bmost XXXX\b', write: most likely}
  - {match: '(?<!^)\b(?<!the )(?<!tortuous )XXXX(?= (?:represents|representing|reflects|reflecting|due to|related to|secondary to|indicates)\b)', write: likely}
  - {match: '(?<!^)\bXXXX(?= (?:represent|reflect|indicate)\b)', write: likely}
  - {match: '\b(pulmonary) XXXX(?= (?:normal|unremarkable))', write: '\1 vessels'}
  - {match: '(?<=,) XXXX(?= (?:an? )?(?:subsegmental |calcified |chronic )?(?:atelecta|scar|granulom|sequela))', write: ' likely'}
  - {match: '\b(opacit\w+|densit\w+|bases?|lobes?|lungs?|blunting|disease) XXXX(?= (?:subsegmental )?(?:atelecta|scar))', write: '\1, likely'}
  - {match: '\b(appearance|which) XXXX(?= (?:subsegmental )?(?:atelecta|scar))', write: '\1 favors'}
  - {match: '\b(opacities|opacity), XXXX(?= (?:an? )?(?:edema|infiltrate|pneumonia|infect|effusion))', write: '\1, likely'}
  - {match: '\bXXXX(?= be (?:due|related|secondary|atelect|seen))', write: may}
  - {match: '\b(size) XXXX (?=mildly|borderline|within|normal|enlarged|moderately|slightly|upper|at )', write: '\1 is '}
  - match: >-
      (^|[,;] |\b(?:no|is|are|an?|with|without|and|or|of|the|some|few|\w+ly|mild|minimal|slight|small|large|severe|moderate|scattered|streaky|patchy|to|stable|unchanged|persistent|increased|chronic|old|right|left|bilateral|bibasilar|basilar|anterior|thoracic|vertebral|wedge|shaped|indeterminate|be|likely|possible|probable|represents?|representing|[tl]\d+) )XXXX (?=(?:focal|acute|suspicious|airspace|air space|alveolar|opacit|densit|infiltrat|consolidat|atelecta|scar|effusion|pleural|pneumo|nodul|calcifi|granulom|deformit|fractur|degenerative|spondylosis|blunting|lucency|curvature|fissure|basilar|bibasilar|patchy|streaky|diffuse|interstitial|subsegmental|foreign|cardiomegaly|emphysem|catheter|pulmonary (?:nodul|edema|opacit|infiltr|abnorm|vascul)|mild|minimal|small|consistent with|compatible with|within normal|normal|unremarkable))
    write: '\1'
  - match: >-
      (^|\b(?:no|is|are|a|with|and|of|persistent|stable) )XXXX (?=(?:right|left|bilateral)\b.{0,40}(?:opaci|effusion|atelecta|scar|pneumo|disease|nodul|granulom|infiltr|consolid|fractur))
    write: '\1'

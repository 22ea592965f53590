# Regular expressions, applied in order and ignoring case. docs/vocabulary.md gives the format.
schema_version: 1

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

comparisons:
  - {match: '^(?:correction|(?:corrected|amended) report)\b\W*'}
  # A checklist's answer
  - {match: '^[\w /]{1,60}:$'}
  - {match: '^(?!no\b)([\w ]{1,60}?) ?(?::|\?| [-–—=]) ?(?:no|none|absent|nil)(?: (?:seen|identified))?\W*$', write: 'no \1'}
  - {match: '^([\w ]{1,60}?) ?(?::|\?| [-–—=]) ?(?:yes|present)\W*$', write: '\1'}
  - {match: '^([\w ]{1,60}?) ?(?::|\?| [-–—=]) ?(?:yes|present)\b[ ,(-]*((?:small |moderate |large |mild )?(?:right|left|bilateral))\W*$', write: '\2 \1'}
  # Other views and studies
  - {match: '^(?:on|upon|after) (?:\w+ )?review\b[^,]{0,40}?(?:,| (?=there ))', write: '§ '}
  - match: >-
      ^(?:the )?(?:(?:pa|ap|frontal|XXXX|two|2)\b[^.]{0,30}?(?:views?|radiographs?|examination)|frontal and lateral)\b.{0,70}?\b(?:shows?|demonstrates?|reveals?)\b(?: an?\b| the\b)?
    write: §
  - {match: '^(?:the )?lateral (?:view|radiograph|projection|film) (?:shows|demonstrates|reveals)\b', write: §}
  - {match: '\b(?:both )?(?:on|in) (?:both )?(?:the )?(?:pa|ap|frontal) and (?:the )?lateral(?: (?:view|projection|radiograph|film|image|exam\w*)s?\b)?', write: §}
  - {match: '^(§.*) to be (?=within normal|normal)', write: '\1 is '}
  - match: >-
      ,? ?(?:\b(?:which|that|this) (?:is|are|was|were) |\band (?:is|are) )?(?:\b(?:as|also|only|best|better|well|not|more|most|readily|XXXX)[ -])*(?:\b(?:seen|visualized|noted|demonstrated|appreciated|identified|evident|visible|described) )(?<!is seen )(?<!are seen )(?<!is noted )(?<!are noted )(?:(?:only|best|XXXX) )*(?:on|in) (?:the |a |both )?(?:(?:pa|ap|frontal) and )?(?:lateral(?: chest)?(?: (?:view|projection|radiograph|film|image|exam\w*|x-ray)s?\b|(?=\W*$|,))|(?:prior|previous|recent|old|comparison|chest ct|ct)\b(?:(?! and | with | is | are )[^,;])*)(?: only)?
    write: ' §'
  - match: >-
      (?:\b(?:only|best) )?\b(?:on|in) (?:the |a |both )?(?:(?:pa|ap|frontal) and )?(?:lateral|frontal|pa|ap)(?: chest)?(?: (?:view|projection|radiograph|film|image|exam\w*|x-ray)s?\b|(?=\W*$|,))(?: only)?
    write: §
  - {match: '\bon (?:today.?s|the current|this) (?:study|exam\w*|radiograph)|\btoday\b(?!.s)', write: §}
  - {match: ' (?:was|were|has been|have been) (?:discussed with|communicated to|(?:tele)?phoned to|called to)\b.*', write: ' §'}
  # What it is compared with
  - {match: ',? (?:(?:which|that) (?:was|were) )?not (?:seen|present|visuali[sz]ed|identified|evident|visible|apparent) (?:previously|before)\b', write: ' §'}
  - {match: '^(?:as |when )?(?:compared|in comparison|comparison|since)\b[^,]{0,60},(?: XXXX,)?', write: §}
  - {match: '^comparison XXXX', write: §}
  - {match: '\bin the (?:interval|interim)\b|\bas before\b|\bdating back to [^,;]*', write: §}
  - match: >-
      \b(?:(?:as |when |XXXX )?compared (?:to|with)|in comparison (?:to|with)|relative to|since|from|versus|than|to)(?: on)? (?:the |a |an |patient.s )?(?:most recent |recent )?(?:(?:(?:prior|previous|comparison|last|earlier|preceding|XXXX) )+(?:chest )?(?:study|studies|exam\w*|radiographs?|films?|images?|imaging|x-rays?|ct|scan)\b|(?:priors?|previous|comparison|before)(?: XXXX)?(?=\W*$|[,;]| and | with))(?:,? (?:of|from|dated|on|performed in) (?:XXXX|[\d/-]+)|,? XXXX)*
    write: ¤
  - {match: '\b(?:(?:as |when )?compared (?:to|with)|since|(?<=stable )from|(?<=changed )from|(?<=improved )from|(?<=increased )from) (?:XXXX|\d[\d/-]*)(?: XXXX)?', write: ¤}
  # "No new opacity" does not deny an old one: mark the denial for `unseen`, which drops it.
  - {match: '\b(no|without) ((?:(?:evidence|of|definite|significant|focal|acute|suspicious) )*)(?:new|newly|interval|increasing|increased|worsening|enlarging|progressive|developing)\b(?! change| improvement| progression| of\b| in\b)', write: '\1 \2compared'}
  # Findings that are gone
  - {match: '\b(?:following|after|status post|post) (?:the |interval )?(?:[\w-]+ ){0,3}removal\b[^,;]*', write: §}
  - match: >-
      \b(?:there (?:is|has been) )?(?:(?:near|nearly|almost)[- ](?:complete|total)|partial|incomplete|some|slight|no(?: significant)?) (?:interval )?(?:resolution|clearing|clearance) of(?: the\b)?
    write: §
  - match: >-
      \b(?:has|have|is|are) (?:only )?(?:partially|partly|nearly|almost|largely|mostly|incompletely|not)(?: yet)?(?: (?:completely|fully|entirely))? (?:resolved|cleared)(?: (?:completely|fully|yet))?|\b(?:has|have) (?:failed|yet) to (?:resolve|clear)
    write: is stable
  # Change, and the lack of it
  - match: >-
      \b(?:there(?: is| has been|.s been) )?no (?:significant |appreciable |acute |XXXX )?(?:interval )?(?:(?:change|improvement|progression|worsening|increase|decrease|reduction|deterioration) (?:in|of|to(?! suggest| indicate))|(?:enlargement|growth) of(?=[\w ]{0,30}(?:pneumothorax|effusion|nodule|mass)\b)) (?:(?:the )?(?:appearance|size|position) of )?(?:the )?
    write: '§ '
  - {match: ',? (?:or|and) (?:significant |acute )?interval change\b', write: ' §'}
  - {match: '\b(?:no|without) (?:significant |appreciable |acute |XXXX )?(?:interval )?(?:change|progression)\b(?!s| to suggest| to indicate)', write: stable}
  - {match: '\bnot (?:significantly |appreciably )?(?:changed|XXXX(?= ¤))', write: stable}
  - match: >-
      (?:\b(?:slightly|mildly|minimally|somewhat|significantly|markedly|XXXX|also) )*\b(?:increased|decreased|larger|smaller|enlarged(?= in the interval)|(?:more|less) \w+|similar|new|XXXX)(?: in (?:size|number|prominence|appearance)(?: and number)?)?(?: XXXX)? ?¤
    write: stable
  - {match: '\b(?:has|have) (?:\w+ly )?(?:increased|decreased|improved|worsened|progressed|developed|grown|enlarged)(?: \w+ly)?(?: in (?:size|number)(?: and number)?)?(?: XXXX)?(?: the prior exam)?', write: 'is~ stable'}
  - {match: '\b(?:has|have) been (?:placed|inserted)', write: 'is~ stable'}
  - {match: '(?<=,) (?:\w+ly )?(?:increased|decreased|new)(?: in (?:size|number))?(?=\W*$|,)', write: ' stable'}
  - {match: '\b(is|are) (?:\w+ly )?(?:new|larger|smaller)(?=\W*$|,| and the )|\b(is|are) (?:\w+ly )?(?:increased|decreased) in (?:size|number)(?<!heart size)', write: '\1\2 stable'}
  - {match: '¤', write: §}
  - {match: '\b(?:an? )?(?:\w+ )?(?:interval )?increase in (?:the )?(?:heart|cardiac) size', write: cardiac enlargement}
  - {match: '\b(?:increased|decreased|reduction in) size of(?! the (?:heart|cardiac))(?: the\b)?|^decreased? (?!lung|bone|volume|aeration|vascul|height)', write: '§ '}
  - {match: '\bdecreasing (?=lung volume)', write: 'low '}
  - match: >-
      \b(?:there (?:has been|is) )?(?:an? )?(?:(?:slight|mild|significant|marked|XXXX) )*(?:interval )?(?:(?:slight|mild|XXXX) )?(?:development|placement|insertion|improvement|worsening|progression|increase|decrease|reduction|deterioration|redemonstration|persistence|stability) (?:in size |in the size )?(?:of|in)\b(?: the(?: patient.s)?\b)?
    write: §
  - {match: '\b(?:re-?demonstration and )?(?:grossly )?(?:stable|unchanged|similar) (?:appearance|position|size) of(?: the\b)?', write: §}
  - {match: '^(?:once )?again,? (?:seen|noted|observed|demonstrated|identified|visualized) (is|are)\b(?: the\b)?', write: 'There \1 §'}
  - {match: '^we again note(?: the\b)?|^re-?demonstrated(?: is| are)?', write: §}
  - {match: '\bthere has been interval\b', write: 'there is §'}
  - {match: '\b(?:is|are) (?:also )?(?:again|still) (?=stable)', write: 'is~ '}
  - match: >-
      (?:\b(?:grossly|essentially|relatively|overall|largely|slightly|mildly|somewhat|minimally|significantly|otherwise|also|both) )*\b(?:stable|unchanged|improved|worsened|worse(?! than (?:the )?(?:right|left)| on the (?:right|left))|similar(?! to (?!slightly))|persistent|re-?demonstrated)\b(?: to (?:\w+ly )?(?:improved|decreased|increased|stable))?(?:[- ]appearing)?(?: in (?:size|appearance|position|configuration|contour)(?: and (?:size|appearance|contour|configuration))?)?
    write: ¤
  - {match: '¤(?: ?[§¤]| (?:and|or|to) ¤)+', write: ¤}
  - {match: '\b(remains?|appears?|is|are) ¤,? (?:and|but) (?=(?:\w+ly )?(?:within|normal|unremarkable|clear|intact|enlarged|tortuous|prominent|low|elevated))', write: '\1 '}
  - {match: '\bbut [¤§] (?=right|left|bilateral|pleural)', write: '§ '}
  - {match: '¤,? (?:and|but) (?=(?:\w+ly )?(?:within|normal|unremarkable|clear|intact|enlarged))'}
  - {match: ',? (?:and|but|though|which|that) (?:(?:this|these|it|they) )?(?:(?:is~?|are|appears?|remains?) )?¤(?= ?(?:\W*$|,|with|and|sugg|likely))', write: ' §'}
  - {match: ', ¤(?=\W*$|,)', write: ' §'}
  - {match: '(\b\w+[^si\W]s\b(?:(?! of | in ).)*(?: (?:of|in) .*)?) is~', write: '\1 are'}
  - {match: 'is~', write: is}
  - {match: '\b(?:is|appears|remains) ¤(?= ?(?:\W*$|,|(?:with|without|and|in|at|on|given|but)\b))', write: is present §}
  - {match: '\b(?:are|appear|remain) ¤(?= ?(?:\W*$|,|(?:with|without|and|in|at|on|given|but)\b))', write: are present §}
  - {match: '¤,?(?<=,)(?= (?:mild|small|moderate|large|calcified))|¤', write: §}
  - {match: '\bpersists\b', write: is present §}
  - {match: '\bpersist\b', write: are present §}
  - {match: '\b(?:remains|continues to be)(?=\W*$)', write: is present §}
  - {match: '\bremain(?=\W*$)', write: are present §}
  - {match: '\b(?:remains|continues to be)\b', write: is §}
  - {match: '\b(?:remain|continue to be)\b', write: are §}
  - match: >-
      \b(?:(?:once )?again,?|still|now|persistently|interim|evolving|interval|new(?: onset)?|newly|continued|increasing|decreasing|enlarging|worsening|improving|resolving|developing|progressive|recurrent|residual(?= \w)|known|previously (?:\w+ed|seen)|(?:identified |seen |noted )?previously)(?!\w)
    write: §

unseen:
  - {match: '^if\b|\b(?:from|to|on) (?:the )?XXXX from XXXX|\bchange from\b|\bprior XXXX\W*$'}
  - match: >-
      \b(?:compar\w+|since|priors?(?=\W*$)|(?:prior|previous|old|outside|earlier|recent|last) (?:chest )?(?:stud|exam|film|radiograph|imag|x-ray|ct|scan|XXXX\W*$)\w*|previous(?=\W*$)|yesterday|stability|improvement|resolution|resolved|removal|removed|cleared|clearing|extubat\w+|no longer|redemonstration)\b
  - {match: '\blateral (?:chest )?(?:view|projection|radiograph|film|image|exam|x-ray)|\b(?:pa|ap|frontal|XXXX) and lateral\b|\bon (?:the )?lateral\b(?! (?:aspect|chest wall))'}
  - {match: '\b(?:ct|mri|scan|fluoroscopy|ultrasound|decubitus|follow-?up|follow up|recommend\w*|advised|correlat\w+|consider(?= (?:[\w-]+ ){0,4}(?:imaging|views?|radiograph|repeat|series|x-|evaluat|referral|obtain))|helpful|warranted|(?:further|additional) (?:evaluat|imaging|characteriz)\w*|notified|discussed|telephone\w*)\b'}

unsided:
  - {match: ',? ?\(?(?:with (?:the )?)?\b(?:right|left)(?: side)? (?:\w+ly )?(?:greater|more|worse|larger|>)(?: so)?(?: than)? (?:on )?(?:the )?(?:right|left)\b\)?(?:,(?= (?:is|are)\b))?', write: ' '}
  - {match: '(?<!,) more (\w+) on the (?:right|left)(?: than(?: on)?(?: the)? (?:right|left))?', write: ' \1'}
  - {match: '\b(the (?:\w+al )?(?:right|left)(?: \w+al)?) (?=(?:base|apex)(?:\W*$|,| (?:with|and|is|are|which|likely|may|consistent|compatible)\b))', write: '\1 lung '}
  - {match: '(?<!the )\b(right|left) base(?= (?:\w+ )?(?:opacit|atelect|airspace|scar|infiltr|consolid|densit))', write: basilar}
  - {match: ',? (?:greater|more \w+|worse|larger|greatest|worst) on the (?:right|left)(?: than(?: on)?(?: the)? (?:right|left))?', write: ' '}
  - {match: ',? (?:with )?(?:convex(?:ity)? )?\b(?:on|to|towards?) (?:the (?:right|left)(?: side)?|(?:both|either) sides?)(?= ?(?:\W*$|,|(?:with|and|is|are|which|without|due|secondary|likely|may|in|at)\b))'}
  - {match: '\b(?:right )?middle lobe\b|\b(?:left )?lingula\b|\bRML\b', write: mid lung}
  - {match: '\b(?:left )?lingular(?: lobe| segment)?\b', write: mid lung}
  - {match: '\b(?:minor|horizontal) fissure', write: fissure}
  - {match: '\b[RL]UL\b', write: upper lobe}
  - {match: '\b[RL]LL\b', write: lower lobe}
  - {match: '\bretrocardiac\b', write: basilar}
  - {match: '\bbi(?=basilar|basal|apical|hilar)|\b(?:dextro|levo)[- ]?(?=scolio|curv)|\b(?:right|left)ward\b|\b(?:dextro|levo)[- ]?convex\b'}
  - {match: '\b(in|of|at|within|over|throughout|involving) (?:both|either|bilateral)(?: of)?(?: the)?(?= (?:lung|lobe|upper|lower|base|apices|costo|hemi|hil|shoulder))', write: '\1 the'}
  - {match: '^both (?=lungs|costo|hemi|hila)', write: 'the '}
  - match: >-
      \b(?:(?:right|left)(?:-sided)? (?:and|or) (?:the )?(?=right|left))?(?:right|left|rt|lt)\b(?:[- ]sided?\b)?(?! (?:atri|ventric|heart|cardiac border|upper (?:quadrant|abdom)))-?
  - {match: '\b(?:bilateral(?:ly)?|both|either)\b'}
  - {match: '\b(\w+(?: \w+){0,3}) (?:and|or) (?:the |in the )?\1\b', write: '\1'}

schema_version: 1
anatomy:
  heart:
    terms: [cor]
  left tongue:
    terms: [tongue segment]
    regions: [mid lung zone]
    side: left
    denies: [opacity]
  topmost:
    terms: [topmost]
    regions: [apical zone]
    before: [lung]
    denies: [opacity]
    without: {opacity: topmost}
findings:
  pleural effusion:
    terms: [(pleural|) puddle]
  round pneumonia:
    terms: [round pneumonia]
    regions: [lung]
    lung: true
    sided: true
    family: opacity
    synonyms: true
  pellet:
    terms: [pellet]
    regions: [mediastinum]
    roams: true
  boot shape:
    described:
      - {anatomy: [heart], words: [bootlike]}
    regions: [cardiac silhouette]
  oddity:
    terms: [oddity]
    regions: [lung]
    fallback: true
sides:
  right: [dexter]
cues:
  negation: [nil]
  uncertainty: [perchance]
redactions:
  - {match: '\bXXXX puddle', write: pleural puddle}
comparisons:
  - {match: '\bas of old\b', write: ''}
unseen:
  - match: '\byesteryear\b'
unsided:
  - {match: '\bdexter\b', write: ''}

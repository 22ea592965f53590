# The English that the rules need besides the vocabulary. None of it gives a word a meaning.

# Single words, in the singular.
words:
  # A line that ends in one of these goes on, and so does the line before one that begins with those.
  needs_more: [a, an, any, the, of, to, for, in, be, been, (, from, by, as, than, do, since]
  goes_on: [of, to, for, be, been, ), (, from, by, as, than, without, since, into, if]
  # The last words of headings that seldom begin a sentence, and so need no mark after them.
  plain_heading: [finding, impression, conclusion, opinion, addendum, indication, history, technique, comparison, information, detail]
  # What an exam's name may have besides its part and technique.
  title: [one, two, three, single, v, lateral, lat, semi, routine, plain, digital, oblique, with, without, contrast, w, wo, min, vw, vws, serie, complete, joint, only]
  # The words outside the vocabulary that a comparison of the whole image may have.
  whole_image: [study, exam, examination, radiograph, film, picture, status, little, very, view, yesterday, before]
  # Said of a part, they give it no finding of the other side's.
  steady: [stable, unchanged, similar, unaltered, static]
  earlier_image: [prior, previous, earlier, last, old, ct]
  # Other languages spell these as English does, so they do not show that a text is English.
  shared: [pneumothorax, thorax, pleural, normal, bilateral, basal, apical]
  # They tie a finding to the part that it is of.
  owning: [of, in, within, involving, through, from]
  # A term with one of these says for itself where it is.
  own_place: [pleural, pulmonary, interstitial, alveolar, airspace]

# Regular expressions, applied in order and ignoring case.
mends:
  # Close the gap, marked "§", that a comparison has left.
  comparison:
    - {match: '\b(?:remains|persists|continues to be)\b', write: is §}
    - {match: '\b(?:remain|persist|continue to be)\b', write: are §}
    - {match: '(?:\b(?:(?:gross|essential|relative|large|slight|mild|minimal|significant|marked|on)ly|somewhat|overall|also|not) )*§', write: §}
    - match: '§(?: ?-? ?appearing| in (?:size|number|appearance|position|contour|configuration|extent)\b(?: and (?:size|number|appearance|position|contour|configuration|extent)\b)?)'
      write: §
    - {match: '§(?:,? ?(?:(?:and|or|to|but) )?§)+', write: §}
    - {match: '^§,? (?:seen|noted|observed|demonstrated|identified|visualized) (is|are)(?: the)?', write: 'There \1'}
    - {match: '\bthere has been §', write: there is}
    - {match: '§,? (?:and|but) (?=(?:\w+ly )?(?:within|normal|unremarkable|clear|intact|enlarged|tortuous|low))'}
    # A gap that ends its predicate becomes "¶".
    - match: '§(?= ?(?:\W*$|[,;)]|(?:with|without|and|but|which|that|at|on|given|likely|sugg\w+|consistent|compatible)\b|following|after|despite|in (?!place|position)))'
      write: ¶
    - {match: ',? (?:and|but|or|though|which|that) (?:(?:th[ie]se?|it|they|is|are|was|has|have|appears?) )*¶'}
    - {match: '\b(?:is|appears|has|has been) ¶', write: is present}
    - {match: '\b(?:are|appear|have|have been) ¶', write: are present}
    - {match: '^[§¶](.*) to be (?=within normal|normal)', write: '\1 is '}
    - {match: '[§¶](?: ?,(?= (?:mild|small|moderate|large|calcified)))?'}
  # Close the gap, marked "§", that a side has left.
  side:
    - {match: ',? ?\(?(?:the )?§ (?:\w+ly )?(?:greater|more|worse|larger|>)(?: than)? (?:the )?§\)?'}
    - {match: ',? (?:(?:greater|worse|larger|more \w+) )?(?:on|to|than(?: on)?) (?:the )?§(?= ?(?:\W*$|,|with|and|than))'}
    - {match: '§ (?:and|or) (?=§)|§-?'}
  # What any cut may leave.
  cut:
    - {match: '\(\s*\)'}
    - {match: ' (?=[,;:.)])|(?<=\() '}
    - {match: '[,;](?:\s*[,;])+', write: ','}
    - {match: '^(?:[\s,;:./-]|(?:and|or|but|with|however|although|though)\b)+'}
    - {match: '(?:[\s,;:./-]|\b(?:and|or|but|with|which|the|a|of|to|without|following|after|was|were)\b)+$'}
    - {match: '(?:,? but)? (?:only visible|(?:better|best) \w+ed)$'}
    - {match: '\b(is|are)$', write: '\1 present'}
    - {match: '\bthere are no evidence', write: there is no evidence}
    - {match: '^(there (?:is|are) (?:(?!\b(?:and|which|that)\b)[^,;])+?)(?: also)? (?:is|are) present$', write: '\1'}
    - {match: '^(?:there (?:has|have) )?been (?=\w+ wires)'}
    - {match: '\b(and|or) /', write: '\1 '}
    - {match: '^(?:is|are) (?=most|compatible|consistent|sugg|likely)', write: 'findings are '}
    - {match: '\bhave$', write: are present}
    - {match: '\bhas$', write: is present}
    - {match: '^without\b', write: no}
    - {match: '\b(is|are|the|a|of|with|no|and),(?= )', write: '\1'}
    - {match: '\b(is|are|the|and|with) \1\b', write: '\1'}
    - {match: '\b(a)n(?= [b-df-gj-np-tvwyz][a-z]{2})(?! (?-i:[A-Z]{2}))', write: '\1'}
    - {match: '\b(a)(?= (?:[aeio]|u(?!ni|s))[a-z]{2})(?<!-a)', write: '\1n'}

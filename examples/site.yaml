# A site's own choices about its drafts: radcarve report IN -o OUT --site examples/site.yaml
# Every key is optional. docs/reference/site.md describes them. These values only show the form: choose yours by an audit.
schema_version: 1
thresholds:
  pneumothorax: 0.1               # state it from this probability on, in place of the model's own threshold
never_state: [low lung volumes]   # neither stated nor denied
template: site.txt.j2             # the draft's text; the path is relative to this file
boxes: abnormal                   # the regions SR holds only the boxes of abnormal sentences
priority: [pneumothorax]          # flag a draft that states one of these

# The columns of a table of reports, by kind, each with the other headers that it goes by.

text:
  report: [report text, report body, result text, text, signed report, final report, narrative]
  findings: []
  impression: [impressions, conclusion]
  addendum: [addenda, addendum text]

# The columns that tell patients apart, the surest first.
patient:
  patient: [patient id, subject, subject id]
  mrn: [medical record number, medical record no, patient mrn, pat mrn id, mr number, mr no, med rec no]
  patient number: [patient no, pat id, pid, patient identifier, patient num, pat no, pt id, pt no]
  hospital number: [hospital no, hospital id, unit number, ur number, urn, uhid, hosp no]
  nhs number: [nhs no, chi number, nhi]
  chart number: [chart no]
  health number: [health card number, chi]

name:
  patient name: [pat name, full name, pt name]

# The attributes that go by several headers.
attribute:
  view: [view position, projection, ap/pa]
  age: [patient age]
  sex: [gender, patient sex, patient gender]
  scanner: [station name]

part:
  line: [line number, line no, line num, seq, sequence, sequence number, set id]
  section: [section name, report section]

version:
  status: []
  report status: [result status]
  version: [report version, revision]
  signed: [signed at, signed on, signed date, signed time, report date]

exam:
  exam: [examination, exam name, exam description]
  procedure: [procedure name, procedure description]
  study description: []

// What the server sends and takes. docs/reference/labelling.md describes each field.

type Box = [number, number, number, number];
type Unit = { id: number; regions: string[]; text: string };
type Lesion = { id: number; finding: string; box: Box; accepted: boolean };
type Reviewed = { boxes: boolean; sets: boolean; text: boolean; rest: boolean };
type Edit = {
  study: string;
  revision: number;
  draft: string;
  boxes: Record<string, Box>;
  units: Unit[];
  lesions: Lesion[];
  reviewed: Reviewed;
  skip_reason: string | null;
};
type Anatomy = Record<string, { side: "right" | "left" | null; opposite: string; parents: string[]; words: string[] }>;
/** Warnings are by unit id; those under 0 are about the whole label. */
type Review = { warnings: Record<number, string[]>; unknown: string[]; offer: { text: string; edit: Edit } | null };
type Choice = {
  text: string;
  regions: string[];
  replaces: string[];
  edit: Edit;
  unit: number | null;
  finding: string | null;
  pending: boolean;
};
type LabelSummary = { revision: number; annotator: string; time: string; skip_reason: string | null };
type Listed = { name: string; viewer_uid: string; blind: boolean };
type OpenStudy = Review & {
  study: string;
  name: string;
  annotator: string;
  viewer_uid: string;
  rows: number;
  columns: number;
  blind: boolean;
  edit: Edit;
  place: "untouched" | "draft" | "submitted";
  stamp: string;
  label: (LabelSummary & { edit: Edit }) | null;
  stale: boolean;
  aside: { time: string; edit: Edit }[];
  company: string;
  last_blind_units: Unit[];
  needs_review: number[];
  notices: string[];
  side_labels: [string, string];
  can_send: boolean;
};
type Receipt = Pick<OpenStudy, "stamp" | "label" | keyof Review> & {
  place: "draft" | "submitted" | "aside";
  revision: number;
  conflict: boolean;
};
type Choices = Record<string, "mine" | "theirs" | "both">;
type Difference = {
  key: string;
  title: string;
  mine: string;
  theirs: string;
  contested: boolean;
  can_keep_both: boolean;
  choice: Choices[string];
  boxes: Record<"mine" | "theirs", Box | null>;
};
type Comparison = { mine: Edit; whose: string; stamp: string; differences: Difference[] };
type ExampleCount = { finding: string; patients: number; needed: number; stated: boolean; summary: string };
type Remark = { name: string; message: string; file?: string };
type Status = {
  changed: { labels: string; drafts: string[] };
  summary: string;
  user: string | null;
  strategy: string;
  hunt: string | null;
  studies: Record<
    "files" | "completed" | "skipped" | "remaining" | "unchecked" | "refused" | "left_out" | "without_image",
    number
  >;
  model: { number: number; name: string; version: string; sha256: string };
  training: { state: string; message: string; obstacle: string | null };
  company: Record<string, string>;
};

// The panel's own.

type Queue = { strategy: string; finding: string | null };
type Size = { columns: number; rows: number };
/** With a `phrase`, the lesion's sentence waits for the box to give its side. */
type Drawing = { name: string; isLesion: boolean; phrase?: string };
type SaveState = "untouched" | "kept" | "unsaved" | "draft" | "submitted" | "conflict";
/** An edit on the shelf, with the revision and the stamp of the autosave that it builds on. */
type Kept = Pick<OpenStudy, "annotator" | "name" | "viewer_uid" | "edit" | "stamp"> & {
  schema_version: 1;
  key: string;
  revision: number;
  unanswered: { edit: Edit; final: { skip_reason: string | null } | null } | null;
};

interface Window {
  config: object;
}

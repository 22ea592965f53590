// What the server sends and takes. docs/labelling.md describes each field.

type Box = [number, number, number, number];
type Unit = { id: number; regions: string[]; text: string };
type Reviewed = { boxes: boolean; sets: boolean; text: boolean };
type Edit = {
  study: string;
  revision: number;
  draft: string;
  boxes: Record<string, Box>;
  units: Unit[];
  reviewed: Reviewed;
  skip_reason: string | null;
};
type Anatomy = Record<string, { side: "right" | "left" | null; opposite: string; parents: string[] }>;
type LabelSummary = { revision: number; annotator: string; time: string; skip_reason: string | null };
type Case = {
  study: string;
  name: string;
  viewer_uid: string;
  rows: number;
  columns: number;
  blind: boolean;
  edit: Edit;
  label: LabelSummary | null;
  stale: boolean;
  existence: Record<number, number>;
  needs_review: number[];
  notices: string[];
  not_assessed: string[];
  side_labels: [string, string];
  can_send: boolean;
};
type Status = {
  user: string | null;
  strategy: string;
  studies: { total: number; completed: number; skipped: number; refused: number; remaining: number };
  model: { number: number; name: string; version: string; sha256: string };
  training: { state: string; message: string; obstacle: string | null };
};

interface Window {
  config: object;
}

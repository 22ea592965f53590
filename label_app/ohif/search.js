// What typed words may mean. Slicer's search.py does the same.

const BOTH = ["both", "bilateral", "bilaterally"];
const SIDES = ["right", "left"];

/** @param {string} text */
const wordsOf = (text) => [...(text.toLowerCase().match(/[\p{L}\d]+/gu) ?? [])];

/** As the vocabulary's words are spelt. @param {string} word */
const singular = (word) =>
  word.length < 4 || /(ss|us|is)$/.test(word) ? word : word.replace(/ies$/, "y").replace(/s$/, "");

/** Whether the words begin some of the phrase's, in order. @param {string[]} words @param {string} phrase */
function begin(words, phrase) {
  let rest = phrase.split(" ");
  return words.every((word) => {
    const at = rest.findIndex((each) => each.startsWith(word) || each.startsWith(singular(word)));
    rest = rest.slice(at + 1);
    return at >= 0;
  });
}

/**
 * Lower is better: the name, one of its terms, the start of the name, the start of a term. Infinity is no match.
 * @param {string[]} words @param {string} name @param {string[]} terms
 */
function rank(words, name, terms) {
  const phrase = words.map(singular).join(" ");
  const fits = [phrase === name, terms.includes(phrase), begin(words, name), terms.some((term) => begin(words, term))];
  return words.length && fits.includes(true) ? fits.indexOf(true) : Infinity;
}

/** Those that match, best first. The start of a term counts only if nothing else does. @param {[string, number][]} ranks */
function best(ranks) {
  const found = ranks.filter(([, each]) => each <= (ranks.some(([, other]) => other < 3) ? 2 : 3));
  return found.sort((a, b) => a[1] - b[1] || a[0].split(" ").length - b[0].split(" ").length).map(([name]) => name);
}

/**
 * The regions that "r low", "llz", "RLL" or "aorta" may mean. Each answer is one region, or for "lungs" a pair.
 * @param {Anatomy} anatomy @param {string} typed
 */
export function findRegions(anatomy, typed) {
  const all = wordsOf(typed);
  // "l" and "left" mean the side, and never "lung" or "lower", lest they find a right region.
  const side = all.length > 1 && SIDES.find((name) => name.startsWith(all[0]) || all[0] === `${name[0]}t`);
  const both = all.length > 1 && BOTH.includes(all[0]);
  const words = side || both ? all.slice(1) : all;
  /** @param {string} region */
  const initials = (region) => region.replace(" lung zone", " zone").replace(/\B\w| /g, "");
  const found = best(
    Object.entries(anatomy).map(([region, about]) => {
      if (region.includes(" ") && initials(region) === all.join(" ")) return [region, 1];
      if (!about.side) return [region, rank(all, region, about.words)];
      const name = region.slice(about.side.length + 1);
      const whole = side || both ? Infinity : rank(all, region, []);
      return [region, side && side !== about.side ? Infinity : Math.min(whole, rank(words, name, about.words))];
    }),
  );
  const plural = both || words.some((word) => singular(word) !== word || /^(hila$|bi(bas|api|hil))/.test(word));
  const { opposite = "" } = anatomy[found[0]] ?? {};
  const pair = plural && opposite !== found[0] && found.includes(opposite) ? [[found[0], opposite]] : [];
  return [...pair, ...found.map((region) => [region])];
}

/** The one side that a sentence is about, if it is about one. @param {Anatomy} anatomy @param {string} sentence */
export function sideOf(anatomy, sentence) {
  const text = ` ${wordsOf(sentence).map(singular).join(" ")} `;
  if (/ (both|either|bi(lateral|bas|api|hil)\w*) /.test(text)) return null;
  const named = SIDES.filter((side) => {
    const own = Object.values(anatomy)
      .filter((about) => about.side === side)
      .flatMap((about) => about.words.filter((word) => !anatomy[about.opposite].words.includes(word)));
    return [side, `${side[0]}t`, ...own].some((word) => text.includes(` ${word} `));
  });
  return named.length === 1 ? named[0] : null;
}

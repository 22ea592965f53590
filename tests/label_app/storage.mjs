/** As much of localStorage as the shelf uses. */
export class MemoryStorage extends Map {
  isFull = false;
  get length() {
    return this.size;
  }
  key = (index) => [...this.keys()][index];
  getItem = (key) => this.get(key);
  removeItem = (key) => this.delete(key);
  setItem(key, value) {
    if (this.isFull) throw new Error("full");
    this.set(key, value);
  }
}

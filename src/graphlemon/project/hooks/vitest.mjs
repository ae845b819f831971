import all from "./reporters.cjs";
export default all.Vitest;

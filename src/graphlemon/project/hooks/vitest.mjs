// Set down in a folder named node_modules, since Vite loads no other file outside its project.
import all from "../reporters.cjs";
export default all.Vitest;

// `npm start -- "GOAL"` is `heddle run "GOAL"`, from a clone that may not be installed or built yet.
import './ready.js';

// npm moves to the package's folder, and names the one that the person was in.
process.chdir(process.env.INIT_CWD ?? '.');
process.argv.splice(2, 0, process.argv.length > 2 ? 'run' : '--help');
await import('../bin/heddle.js');

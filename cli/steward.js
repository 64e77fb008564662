#!/usr/bin/env node
// Loading the commands takes several times as long as starting Node, and listing them needs none of that.
if (process.argv.length === 3 && (process.argv[2] === '--help' || process.argv[2] === '-h')) await import('./help.js');
else await import('./start.js');

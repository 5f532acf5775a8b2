// Fails on a syntax error, an empty rule, a property given twice, or a variable that is used but never set.
"use strict";

const source = require("fs").readFileSync(process.argv[2], "utf8");
const sheet = require("postcss").parse(source, { from: process.argv[2] });
sheet.walkRules((rule) => {
  const names = rule.nodes.filter((node) => node.type === "decl").map((node) => node.prop);
  if (names.length === 0 || new Set(names).size < names.length) throw rule.error("an empty rule, or a repeated property");
});
sheet.walkDecls((declaration) => {
  for (const [, name] of declaration.value.matchAll(/var\((--[\w-]+)/g)) {
    if (!source.includes(`${name}:`)) throw declaration.error(`${name} is never set`);
  }
});

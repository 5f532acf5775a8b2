// Takes the style sheets of one page. Fails on a syntax error, an empty rule, a property given twice, or a variable
// that is used but set in none of them.
"use strict";

const paths = process.argv.slice(2);
const sources = paths.map((path) => require("fs").readFileSync(path, "utf8"));
for (const [index, path] of paths.entries()) {
  const sheet = require("postcss").parse(sources[index], { from: path });
  sheet.walkRules((rule) => {
    const names = rule.nodes.filter((node) => node.type === "decl").map((node) => node.prop);
    if (names.length === 0 || new Set(names).size < names.length) throw rule.error("an empty rule, or a repeated property");
  });
  sheet.walkDecls((declaration) => {
    for (const [, name] of declaration.value.matchAll(/var\((--[\w-]+)/g)) {
      if (!sources.some((source) => source.includes(`${name}:`))) throw declaration.error(`${name} is never set`);
    }
  });
}

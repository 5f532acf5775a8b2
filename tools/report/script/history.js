// The user's choices are kept in the address, as "#key=value&key=value". So Back undoes one, and a link shows the same.
// A value is a string. It may come from anybody's link, so whoever recalls it checks it.

const recalls = [];
let isEntryOpen = false;

const rememberedChoices = () => new URLSearchParams(location.hash.slice(1));
const remembered = (key) => rememberedChoices().get(key) ?? undefined;

/**
 * Makes a history entry in which `key` has `value`, or none if that is undefined. Call it before scrolling anywhere, so
 * that Back also returns to where the user was. All that one click or key remembers goes into one entry. So does a
 * choice that `continues` the one before, as when a key is held down or a wheel turns.
 */
function remember(key, value, { continues = false } = {}) {
  if (remembered(key) === value) return;
  const choices = rememberedChoices();
  if (value === undefined) choices.delete(key);
  else choices.set(key, value);
  const sharesEntry = isEntryOpen || (continues && history.state?.key === key);
  history[sharesEntry ? "replaceState" : "pushState"]({ key }, "", `#${choices}`);
  isEntryOpen = true;
  queueMicrotask(() => (isEntryOpen = false));
  for (const recall of recalls.filter((one) => one.key === key)) recall.value = remembered(key);
}

/** Calls back with the key's value, or undefined: at once, and whenever Back, Forward or a link changes it. */
function onRecall(key, callback) {
  recalls.push({ key, callback, value: remembered(key) });
  callback(remembered(key));
}

addEventListener("popstate", () => {
  for (const recall of recalls.filter(({ key, value }) => value !== remembered(key))) {
    recall.value = remembered(recall.key);
    recall.callback(recall.value);
  }
});

/** Keeps a menu's choice under `key`, and calls `onChange` after each change. */
function rememberMenu(menu, key, onChange) {
  // Else Back would restore the menu without telling the script.
  menu.autocomplete = "off";
  menu.onchange = () => {
    remember(key, menu.selectedIndex ? String(menu.selectedIndex) : undefined);
    onChange();
  };
  onRecall(key, (text) => {
    const index = /^\d+$/.test(text) && menu.options[Number(text)]?.disabled === false ? Number(text) : 0;
    if (index === menu.selectedIndex) return;
    menu.selectedIndex = index;
    onChange();
  });
}

// Where the user is, kept in the URL's fragment so that Back, reload and links work.
// The search text is never put there: the browser's history would keep it.

export function route() {
  return { view: "memories", ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
}

/** The link to here with some changes. An empty value removes its key. */
export function href(changes, base = route()) {
  return `#${new URLSearchParams(Object.entries({ ...base, ...changes }).filter(([, value]) => value))}`;
}

/** The link to a view with no filter, in the same scope unless `changes` says otherwise. */
export function viewHref(view, changes = {}) {
  const { user, workspace } = route();
  return href(changes, { view, user, workspace });
}

export function go(changes) {
  location.hash = href(changes);
}

/** Memory has changed: redraw everything. */
export function changed(changes = {}) {
  history.replaceState(null, "", href(changes));
  dispatchEvent(new Event("memorychange"));
}

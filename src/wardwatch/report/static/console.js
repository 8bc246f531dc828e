// Keeps the parts of a page that are marked data-live up to date, and adds small comforts.
// Everything but the upload also works without it.

const POLL_MS = 3000;
const REFRESH_MS = 15000; // a sensor's health changes without any incident changing

const stale = document.getElementById("stale");
const news = () => document.querySelector("[data-news]")?.textContent;
let lastChange = null;
let refreshed = Date.now();

async function fetched(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(REFRESH_MS) });
  if (!response.ok) throw new Error(response.status === 401 ? "Your session has ended" : "The console reports an error");
  return response;
}

function replace(part, fresh) {
  if (!fresh || fresh.isEqualNode(part)) return;
  const focused = part.contains(document.activeElement) && document.activeElement.getAttribute("href");
  part.replaceWith(fresh);
  if (focused) fresh.querySelector(`[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

async function refresh() {
  const page = new DOMParser().parseFromString(await (await fetched(location.href)).text(), "text/html");
  const before = news();
  for (const part of document.querySelectorAll("[data-live]")) replace(part, page.getElementById(part.id));
  document.title = page.title;
  if (news() !== before) document.getElementById("news").textContent = news();
  refreshed = Date.now();
}

async function poll() {
  try {
    const change = (await (await fetched("/api/changes")).json()).latest;
    const selecting = !getSelection().isCollapsed;
    if (!selecting && (change !== lastChange || Date.now() - refreshed > REFRESH_MS)) {
      await refresh();
      lastChange = change;
    }
    stale.hidden = true;
  } catch (error) {
    // A page that quietly stopped would go on saying that all is well.
    const cause = error.name === "Error" ? error.message : "The console cannot be reached";
    stale.textContent = `${cause}, so this page is as of ${new Date(refreshed).toISOString().slice(11, 16)} UTC. Reload to try again.`;
    stale.hidden = false;
  }
  setTimeout(poll, POLL_MS);
}

if (document.querySelector("[data-live]")) setTimeout(poll, POLL_MS);

for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
}

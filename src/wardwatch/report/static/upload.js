// Sends a capture as the body of a request, so that it streams into the scanner, and shows how far the scan is.

const POLL_MS = 400;
const form = document.getElementById("upload");

function show(id, text) {
  Object.assign(document.getElementById(id), { textContent: text, hidden: !text });
}

function setBusy(busy) {
  for (const name of ["capture", "keep", "scan"]) form.elements[name].disabled = busy;
  form.elements.cancel.hidden = form.querySelector("progress").hidden = !busy;
  form.querySelector("progress").removeAttribute("value");
  show("progress", busy ? "Starting the scan…" : "");
}

async function follow(id, request) {
  const response = await fetch(`/api/uploads/${id}`).catch(() => null);
  if (request.readyState === XMLHttpRequest.DONE) return;
  if (response?.ok) {
    const status = await response.json();
    const share = status.bytes_read / status.total_bytes || 0;
    form.querySelector("progress").value = share;
    show("progress", `${Math.floor(share * 100)}% read, ${status.packets.toLocaleString("en")} packets scanned.`);
  }
  setTimeout(follow, POLL_MS, id, request);
}

function send(file, keep) {
  const id = crypto.randomUUID();
  const request = new XMLHttpRequest();
  request.open("POST", `/api/uploads?${new URLSearchParams({ id, keep, name: file.name })}`);
  request.setRequestHeader("X-CSRF-Token", form.dataset.csrf);
  request.responseType = "json";
  request.upload.addEventListener("progress", () => setTimeout(follow, POLL_MS, id, request), { once: true });
  request.addEventListener("abort", () => setBusy(false));
  for (const ending of ["load", "error"]) {
    request.addEventListener(ending, async () => {
      if (request.status === 200) return location.assign(`/uploads/${id}`);
      setBusy(false);
      show("failure", await causeOf(id, request));
    });
  }
  form.elements.cancel.onclick = () => request.abort();
  request.send(file);
}

// A browser may lose an answer that comes before it has sent the whole file, so the cause is asked for.
async function causeOf(id, request) {
  if (typeof request.response?.detail === "string") return request.response.detail;
  const status = await fetch(`/api/uploads/${id}`).then((response) => response.json(), () => null);
  return status?.error ?? "The upload broke off. Check the connection, and try again.";
}

if (form) {
  addEventListener("pageshow", () => setBusy(false));
  setBusy(false);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const [file] = form.elements.capture.files;
    const tooLarge = file.size > form.dataset.megabytes * 2 ** 20;
    show("failure", tooLarge ? `${file.name} is too large to upload. Scan it with the wardwatch command.` : "");
    if (tooLarge) return;
    setBusy(true);
    send(file, form.elements.keep.checked);
  });
}

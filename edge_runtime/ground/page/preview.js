const PAUSE_MS = 50; // leaves the processor to the inspection
const part = (id) => document.getElementById(id);

function setStatus(words) {
  if (part("status").textContent !== words) part("status").textContent = words;
  // An old picture is dimmed, so that nobody takes it for the present.
  document.body.classList.toggle("running", words === "Running");
}

function show({ jpeg, result }) {
  part("picture").src = `data:image/jpeg;base64,${jpeg}`;
  part("picture").alt = "The latest frame, with a box round each object";
  part("place").textContent = `${result.source}, frame ${result.frame}, ${result.time_s.toFixed(1)} s`;
  part("defects").textContent = result.objects
    .filter((object) => object.defects.length && object.state)
    .map((object) => `Asset ${object.asset}: ${object.state.replaceAll("_", " ")}`)
    .join("; ");
}

for (let after = 0; ; ) {
  await new Promise(requestAnimationFrame); // a hidden tab waits here, and costs nothing
  const answer = await fetch(`frame?after=${after}`)
    .then((response) => response.json())
    .catch(() => ({ ended: true }));
  if (answer.ended) break;
  setStatus(answer.jpeg ? "Running" : "Waiting for frames");
  if (answer.jpeg) {
    after = answer.number;
    show(answer);
  }
  await new Promise((resume) => setTimeout(resume, PAUSE_MS));
}
setStatus("The run has ended");

// Puts the entries of the page's list on a Leaflet map, and follows that list as the page refreshes.
// The list has the worst air first. So where pins would overlap, the worst is shown, and counts the others.

const APART = 56;  // pixels between pins, which leaves room for such a count
const MAX_ZOOM = 19;
const markers = new Map();
let map, entries = [];

const positionOf = entry => JSON.parse(entry.dataset.position);

function start(element) {
  const {tiles, credit, zoomInTitle, zoomOutTitle} = element.dataset;
  map = L.map(element, {maxZoom: MAX_ZOOM, zoomSnap: 0.25, zoomControl: false});
  L.control.zoom({zoomInTitle, zoomOutTitle, position: "bottomright"}).addTo(map);
  L.control.scale({imperial: false}).addTo(map);
  if (history.state?.view) map.setView(...history.state.view);
  else map.fitBounds(entries.map(positionOf), {padding: [45, 55], maxZoom: 16});
  if (tiles) {
    const text = Object.assign(document.createElement("span"), {textContent: credit});
    L.tileLayer(tiles, {maxZoom: MAX_ZOOM, attribution: text.innerHTML, referrerPolicy: "origin"}).addTo(map);
  }
  map.on("zoomend", arrange);
  map.on("moveend", () => history.replaceState({view: [map.getCenter(), map.getZoom()]}, ""));
}

/** Groups of entries, each around its worst. At the closest zoom nothing is grouped: pins step aside. */
function gather() {
  const groups = [];
  for (const entry of entries) {
    let point = map.latLngToLayerPoint(positionOf(entry));
    const near = () => groups.find(group => group.point.distanceTo(point) < APART);
    while (map.getZoom() === MAX_ZOOM && near()) point = point.add([APART, 0]);
    if (near()) near().members.push(entry);
    else groups.push({point, members: [entry]});
  }
  return groups;
}

function arrange() {
  const groups = gather();
  const taken = groups.map(({point}) => L.bounds(point.subtract([20, 32]), point.add([36, 20])));
  for (const marker of markers.values()) marker.getElement().classList.add("covered");
  groups.forEach(({point, members}, rank) => {
    const marker = markers.get(members[0].id), element = marker.getElement();
    marker.setLatLng(map.layerPointToLatLng(point)).setZIndexOffset(-1000 * rank);
    element.classList.remove("covered");
    element.querySelector(".more")?.remove();
    if (members.length > 1) element.append(opener(members));
    const half = Math.min(4 * element.querySelector(".name").textContent.length + 4, 65);
    const name = L.bounds(point.add([-half, 21]), point.add([half, 40]));
    const hasNoRoom = taken.some(other => other.overlaps(name));
    element.classList.toggle("nameless", hasNoRoom);
    if (!hasNoRoom) taken.push(name);
  });
}

function opener(members) {
  const button = Object.assign(document.createElement("button"), {
    className: "more", textContent: `+${members.length - 1}`, title: map.getContainer().dataset.more, tabIndex: -1,
  });
  L.DomEvent.disableClickPropagation(button);
  button.onclick = () => map.fitBounds(members.map(positionOf), {padding: [70, 70]});
  return button;
}

function follow() {
  entries = [...document.querySelectorAll("#pins li")];
  if (!entries.length) return;
  showHour();
  const element = document.getElementById("map");
  if (map?.getContainer() !== element) {
    markers.clear();
    start(element);
  }
  for (const [id, marker] of markers) {
    if (!document.getElementById(id)) markers.delete(id), marker.remove();
  }
  for (const entry of entries) {
    if (!markers.has(entry.id)) {
      const icon = L.divIcon({className: "marker", iconSize: [40, 40]});
      markers.set(entry.id, L.marker(positionOf(entry), {icon, keyboard: false}).addTo(map));
    }
    // Keyboards and screen readers have the list, where no entry covers another.
    const pin = markers.get(entry.id).getElement(), copy = entry.cloneNode(true);
    copy.querySelector("a").tabIndex = -1;
    pin.ariaHidden = true;
    patchChildren(pin, copy);
  }
  arrange();
}

/** The slider's hour, at once. Its air follows with the next refresh. */
function showHour() {
  const slider = document.getElementById("ahead");
  const hour = JSON.parse(slider.dataset.hours)[slider.value];
  document.querySelector("#hour output").textContent = slider.ariaValueText = hour;
}

follow();
document.addEventListener("refreshed", follow);
document.addEventListener("input", showHour);

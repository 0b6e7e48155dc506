// Puts the entries of the page's list on a Leaflet map, and follows that list as the page refreshes.

const NAMED_MARKERS = 20;  // with more in view, a name shows only under the pointer
const markers = new Map();
let map;

function start(element, positions) {
  const {tiles, credit, zoomInTitle, zoomOutTitle} = element.dataset;
  map = L.map(element, {maxZoom: 19, zoomSnap: 0.25, zoomControl: false});
  L.control.zoom({zoomInTitle, zoomOutTitle}).addTo(map);
  map.fitBounds(positions, {padding: [70, 60], maxZoom: 16});
  L.control.scale({imperial: false}).addTo(map);
  if (tiles) {
    const text = Object.assign(document.createElement("span"), {textContent: credit});
    L.tileLayer(tiles, {maxZoom: 19, attribution: text.innerHTML, referrerPolicy: "origin"}).addTo(map);
  }
  map.on("moveend", nameIfRoom);
}

function nameIfRoom() {
  const inView = [...markers.values()].filter(marker => map.getBounds().contains(marker.getLatLng()));
  map.getContainer().classList.toggle("crowded", inView.length > NAMED_MARKERS);
}

function follow() {
  const entries = [...document.querySelectorAll("#pins li")];
  const positionOf = entry => JSON.parse(entry.dataset.position);
  if (!entries.length) return;
  const element = document.getElementById("map");
  if (map?.getContainer() !== element) {
    markers.clear();
    start(element, entries.map(positionOf));
  }
  for (const [id, marker] of markers) {
    if (!document.getElementById(id)) markers.delete(id), marker.remove();
  }
  for (const entry of entries) {
    if (!markers.has(entry.id)) {
      const icon = L.divIcon({className: "marker", iconSize: [40, 40]});
      markers.set(entry.id, L.marker(positionOf(entry), {icon, keyboard: false, riseOnHover: true}).addTo(map));
    }
    // Keyboards and screen readers have the list, where no entry covers another.
    const marker = markers.get(entry.id).setLatLng(positionOf(entry)), copy = entry.cloneNode(true);
    copy.querySelector("a").tabIndex = -1;
    marker.getElement().ariaHidden = true;
    patchChildren(marker.getElement(), copy);
  }
  nameIfRoom();
}

follow();
document.addEventListener("refreshed", follow);

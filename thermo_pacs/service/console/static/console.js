// Conveniences for the upload form. Every page works without them.
const picker = document.querySelector("input[type=file]");

function checkSize() {
  const limit = Number(picker.dataset.limitMib);
  const tooLarge = picker.files[0]?.size > limit * 2 ** 20;
  picker.setCustomValidity(tooLarge ? `The file is larger than the limit of ${limit} MiB.` : "");
}

if (picker) {
  picker.addEventListener("change", checkSize);
  // It shows up an old file that holds no time of its own.
  picker.form.addEventListener("submit", () => {
    picker.form.elements.saved.value = new Date(picker.files[0].lastModified).toISOString();
  });
  // A file that misses the field would otherwise replace the page.
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    const { files } = event.dataTransfer;
    if (!files.length) return;
    picker.closest("details")?.setAttribute("open", "");
    if (files.length === 1) {
      picker.files = files;
      checkSize();
      picker.focus();
    } else {
      picker.value = "";
      picker.setCustomValidity("Drop one file at a time.");
      picker.reportValidity();
    }
  });
}

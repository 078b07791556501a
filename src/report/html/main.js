// Builds the page. The report as text is open only where there is nothing else to see.
document.getElementById('as-text').open = !document.querySelector('main').hasChildNodes();

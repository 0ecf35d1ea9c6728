import { render } from "preact";
import { followLinks } from "./router.js";
import { App } from "./shell.js";
import "./theme.js";

followLinks();
render(<App />, document.body.appendChild(document.createElement("div")));

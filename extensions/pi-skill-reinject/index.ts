// Pi's start-up list names an extension after its folder. This one gives it the product's name.
export { default } from "../../extension_shim/index.ts";

// Lets any program import the package that lies beside this file, as if it were installed.
import { registerHooks } from "node:module";

const parentURL = new URL("sennit/package.json", import.meta.url).href;

registerHooks({
  resolve: (specifier, context, next) =>
    next(specifier, /^sennit($|\/)/.test(specifier) ? { ...context, parentURL } : context),
});

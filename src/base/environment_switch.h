// Environment variables that are on or off.
#pragma once

namespace sennit {

// Takes 1 or true, and 0 or false, in either case. Anything else is an error that names the
// variable, and an empty one counts as unset.
bool EnvironmentSwitch(const char* name, bool if_unset = false);

}  // namespace sennit

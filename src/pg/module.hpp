// What the server needs to load the library.
#pragma once

namespace capstan {

// Defined by the extension; runs once, when the library is loaded.
void initialize();

}  // namespace capstan

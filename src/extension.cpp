// Wires the features together when the library is loaded.
#include "pg/module.hpp"
#include "pg/settings.hpp"

namespace capstan {

void initialize() { pg::define_settings(); }

}  // namespace capstan

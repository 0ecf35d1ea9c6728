// Wires the features together when the library is loaded.
#include "pg/module.hpp"
#include "pg/settings.hpp"
#include "workflow/upkeep.hpp"

namespace capstan {

void initialize() {
  pg::define_settings();
  workflow::install_hooks();
}

}  // namespace capstan

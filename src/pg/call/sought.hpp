// Lets a view learn, while a query on it is planned, which value the query asks for in one of its columns.
#pragma once

#include "pg/call/call.hpp"

namespace capstan::pg {

// The body of a planner support function. It replaces a call f(column) by a constant: the text that the query's
// conditions equate the column with or, where f returns bytea, that name's word in a place. NULL if there is none.
// So the view can add a condition that an index serves, and that every row which the query returns meets anyway.
void replace_by_sought_value(Call& call);

}  // namespace capstan::pg

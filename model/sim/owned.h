#pragma once

#include <boost/container/small_vector.hpp>
#include <memory>

namespace rnicsim::sim {

// Objects by number, which never move. A NIC in a large network has few of a kind, and finds those without
// a cache miss for the list.
template <class T>
using Owned = boost::container::small_vector<std::unique_ptr<T>, 4>;

}  // namespace rnicsim::sim

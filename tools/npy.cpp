#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <regex>

#include "core/interpret/evaluator.h"
#include "core/support/diagnostic.h"
#include "tools/array_files.h"

namespace pleat {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr size_t longest_header = 10'000;  // NumPy's own limit.

// Such as `u2`, with no byte order.
std::string type_code(Elem elem) {
    const char kind =
        elem == Elem::Bool ? 'b' : (floats.has(elem) ? 'f' : (unsigned_ints.has(elem) ? 'u' : 'i'));
    return fmt::format("{}{}", kind, byte_width(elem));
}

// NumPy also names a type as C does, by a letter, or in full, as in `uint16`.
std::string plain_code(const std::string& name) {
    static const std::map<std::string, std::string> codes{
        {"?", "b1"},      {"b", "i1"},      {"B", "u1"},       {"h", "i2"},       {"H", "u2"},
        {"i", "i4"},      {"I", "u4"},      {"l", "i8"},       {"L", "u8"},       {"q", "i8"},
        {"Q", "u8"},      {"f", "f4"},      {"d", "f8"},       {"bool", "b1"},    {"int8", "i1"},
        {"int16", "i2"},  {"int32", "i4"},  {"int64", "i8"},   {"uint8", "u1"},   {"uint16", "u2"},
        {"uint32", "u4"}, {"uint64", "u8"}, {"float32", "f4"}, {"float64", "f8"}, {"int", "i8"},
        {"float", "f8"},  {"single", "f4"}, {"double", "f8"}};
    const auto found = codes.find(name);
    return found == codes.end() ? name : found->second;
}

std::string single_spaced(std::string_view text) {
    std::string spaced;
    for (const char c : text) {
        const bool is_space = std::isspace(static_cast<unsigned char>(c)) != 0;
        if (!is_space || !spaced.ends_with(' ')) spaced += is_space ? ' ' : c;
    }
    return spaced;
}

// The header is a Python dictionary, whose keys may come in any order. Python 2 wrote `2L` for a
// size, and `u'i4'` for a string.
std::string field(const std::string& header, const std::string& key) {
    static const std::map<std::string, std::regex> patterns{
        {"descr", std::regex(R"(['"]descr['"] *: *u?['"]([!#-&(-~]{1,64})['"])")},
        {"shape", std::regex(R"(['"]shape['"] *: *\(([0-9, L]*)\))")},
        {"fortran_order", std::regex(R"(['"]fortran_order['"] *: *(True|False))")}};
    std::smatch match;
    if (!std::regex_search(header, match, patterns.at(key))) {
        throw Error(key == "descr" ? "only arrays of plain numbers can be read, not records"
                                   : fmt::format("the header has no valid '{}'", key));
    }
    return match[1];
}

std::vector<int64_t> shape_in(const std::string& header) {
    const std::string text = field(header, "shape");
    std::vector<int64_t> shape;
    for (size_t at = 0; (at = text.find_first_not_of(", L", at)) != std::string::npos;) {
        const auto [end, failure] =
            std::from_chars(&text[at], text.data() + text.size(), shape.emplace_back());
        if (failure != std::errc() || shape.size() > max_rank)
            throw Error("the shape is too large");
        at = end - text.data();
    }
    return shape;
}

}  // namespace

Array from_npy(std::string_view bytes) {
    if (!bytes.starts_with(magic) || bytes.size() < 12) throw Error("this is not a .npy file");
    const int version = static_cast<unsigned char>(bytes[6]);
    if (version < 1 || version > 3)
        throw Error(fmt::format("version {} of the .npy format is not known", version));
    const size_t length_bytes = version == 1 ? 2 : 4;
    uint32_t length = 0;
    std::memcpy(&length, &bytes[8], length_bytes);
    bytes.remove_prefix(8 + length_bytes);
    if (length > std::min(bytes.size(), longest_header))
        throw Error("the header is cut short, or too long");
    const std::string header = single_spaced(bytes.substr(0, length));
    bytes.remove_prefix(length);

    const std::string descr = field(header, "descr");
    const std::vector<Elem> elems = (sized_ints | floats | only_bool).members();
    const bool has_order = std::strchr("<>|=", descr[0]) != nullptr;
    const auto elem =
        std::ranges::find(elems, plain_code(descr.substr(has_order ? 1 : 0)), type_code);
    if (elem == elems.end())
        throw Error({}, fmt::format("the type '{}' is not one of Pleat's", descr),
                    "convert it with astype first");
    const std::vector<int64_t> shape = shape_in(header);
    const size_t width = byte_width(*elem);
    Wide needed = width;
    for (const int64_t extent : shape) needed = std::min<Wide>(needed * extent, INT64_MAX);
    if (needed != static_cast<Wide>(bytes.size()))
        throw Error(
            fmt::format("its shape needs {} bytes of data, but it has {}", needed, bytes.size()));

    Array array(*elem, shape);
    char* to = array.bytes().data();
    if (field(header, "fortran_order") == "False") {
        std::ranges::copy(bytes, to);
    } else {
        for_each_point(Point(shape.size()), shape, [&](const Point& point) {
            size_t position = 0;
            for (size_t d = shape.size(); d-- > 0;) position = position * shape[d] + point[d];
            to = std::copy_n(&bytes[position * width], width, to);
        });
    }
    for (size_t i = 0; descr[0] == '>' && i < array.size(); i++)
        std::ranges::reverse(array.bytes().subspan(i * width, width));
    for (size_t i = 0; *elem == Elem::Bool && i < array.size(); i++)
        array.bytes()[i] = array.bytes()[i] != 0 ? 1 : 0;
    return array;
}

std::string to_npy(const Array& array) {
    std::string header =
        fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                    byte_width(array.elem()) == 1 ? '|' : '<', type_code(array.elem()),
                    fmt::join(array.shape(), ", "), array.shape().size() == 1 ? "," : "");
    header.append(63 - (header.size() + 10) % 64, ' ') += '\n';
    std::string bytes(magic);
    bytes += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
    return (bytes + header).append(array.bytes().begin(), array.bytes().end());
}

}  // namespace pleat

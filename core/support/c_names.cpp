#include "core/support/c_names.h"

#include <algorithm>
#include <initializer_list>
#include <string>

namespace pleat {
namespace {

constexpr std::string_view keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t "
    "char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr "
    "constinit continue decltype default delete do double dynamic_cast else enum explicit export "
    "extern false float for friend goto if inline int long mutable namespace new noexcept not "
    "not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires "
    "return short signed sizeof static static_assert static_cast struct switch template this "
    "thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using "
    "virtual void volatile wchar_t while xor xor_eq _Accum _Alignas _Alignof _Atomic _BitInt _Bool "
    "_Complex _ExtInt _Fract _Generic _Imaginary _Nonnull _Noreturn _Null_unspecified _Nullable "
    "_Nullable_result _Pragma _Sat _Static_assert _Thread_local ";

constexpr std::string_view predefined =
    " main std linux unix assert errno offsetof stdin stdout stderr va_arg va_copy va_end va_list "
    "va_start alloca NULL EOF FILE size_t ssize_t ptrdiff_t max_align_t wint_t PLEAT_OK "
    "PLEAT_CHECK_FAILED PLEAT_OUT_OF_MEMORY PLEAT_EXTERN_FAILED PLEAT_RUNTIME_H ";

// Each also with the suffix of `float` or `long double`.
constexpr std::string_view maths =
    " acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 "
    "expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb ldexp lgamma llrint llround log "
    "log10 log1p log2 logb lrint lround modf nan nearbyint nextafter nexttoward pow remainder "
    "remquo rint round roundeven scalbln scalbn sin sincos sinh sqrt tan tanh tgamma trunc cabs "
    "cacos cacosh carg casin casinh catan catanh ccos ccosh cexp cimag clog conj cpow cproj creal "
    "csin csinh csqrt ctan ctanh ";

constexpr std::string_view iso_library =
    " abort abs aligned_alloc asctime at_quick_exit atexit atof atoi atol atoll bsearch calloc "
    "clearerr clock ctime difftime div exit fclose feclearexcept fegetenv fegetround feof ferror "
    "feraiseexcept fesetenv fesetround fetestexcept fflush fgetc fgetpos fgets fopen fprintf fputc "
    "fputs fread free freopen fscanf fseek fsetpos ftell fwrite getc getchar getenv gmtime isalnum "
    "isalpha isblank iscntrl isdigit isgraph isinf islower isnan isprint ispunct isspace isupper "
    "isxdigit labs ldiv llabs lldiv localeconv localtime longjmp malloc mblen mbstowcs mbtowc "
    "memchr memcmp memcpy memmove memset mktime perror printf putc putchar puts qsort quick_exit "
    "raise rand realloc remove rename rewind scanf setbuf setjmp setlocale setvbuf signal snprintf "
    "sprintf srand sscanf strcat strchr strcmp strcoll strcpy strcspn strdup strerror strftime "
    "strlen strncat strncmp strncpy strndup strpbrk strrchr strspn strstr strtod strtof strtok "
    "strtol strtold strtoll strtoul strtoull strxfrm system time tmpfile tmpnam tolower toupper "
    "ungetc vfprintf vfscanf vprintf vscanf vsnprintf vsprintf vsscanf wcslen wcstombs wctomb "
    "wmemchr wmemcmp wmemcpy wmemmove wmemset _Exit ";

// What compilers call unasked, what the runtime and the C++ library call, and the linker's own.
constexpr std::string_view system_library =
    " bcmp bzero clock_gettime close dl_iterate_phdr environ get_nprocs madvise memalign mempcpy "
    "mmap munmap nanosleep open posix_memalign read sched_getaffinity sched_yield sigaction "
    "sigdelset sigfillset stpcpy syscall sysconf write writev main stdin stdout stderr errno _exit "
    "_start _init _fini _end _edata _DYNAMIC _GLOBAL_OFFSET_TABLE_ ";

bool is_among(std::string_view words, std::string_view name) {
    return words.find(" " + std::string(name) + " ") != std::string_view::npos;
}

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](auto each) { return name.starts_with(each); });
}

bool is_capitals(std::string_view name) {
    return std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
}

// Such as `INT32_MAX`, `UINT64_C`, `int_least8_t` and `_STDINT_H`.
bool is_from_stdint(std::string_view name) {
    if (!is_capitals(name)) return starts_with_any(name, {"int", "uint"}) && name.ends_with("_t");
    if (name.size() > 2 && name[0] == '_' && name[1] >= 'A' && name[1] <= 'Z') return true;
    return starts_with_any(
               name, {"INT", "UINT", "SIZE_", "PTRDIFF_", "SIG_ATOMIC_", "WCHAR_", "WINT_"}) &&
           is_among(" MIN MAX C WIDTH ", name.substr(name.rfind('_') + 1));
}

}  // namespace

bool is_taken_in_c_source(std::string_view name) {
    return is_among(keywords, name) || is_among(predefined, name) || is_from_stdint(name) ||
           starts_with_any(name, {"__", "_Float", "_Decimal"});
}

bool is_c_library_symbol(std::string_view name) {
    const bool has_suffix = name.ends_with('f') || name.ends_with('l');
    return is_among(maths, name) ||
           (has_suffix && is_among(maths, name.substr(0, name.size() - 1))) ||
           is_among(iso_library, name) || is_among(system_library, name) ||
           starts_with_any(name, {"__", "_Z", "_Unwind_", "pthread_"});
}

}  // namespace pleat

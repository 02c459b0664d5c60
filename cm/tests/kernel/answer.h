// The words of the present call, and its answer.
#pragma once

enum { max_words = 12, names = 26, answer_bytes = 1024, address_bytes = 48 };

static struct ib_device* device;
static const char* words[max_words];
static char answer[answer_bytes];

#define append(text, ...) snprintf((text) + strlen(text), sizeof(text) - strlen(text), __VA_ARGS__)
#define say(...) append(answer, __VA_ARGS__)
// C has no other cast.
#define pointer_to(type, pointer) ((type*)(pointer))  // NOLINT

static bool word_is(int index, const char* text) { return strcmp(words[index], text) == 0; }

static int number(int index) {
    int value = 0;
    sscanf(words[index], "%d", &value);
    return value;
}

// Objects go by one small letter.
static unsigned letter(int index) { return (unsigned)(words[index][0] - 'a') % names; }

static union ib_gid gid_in(int index) {
    union ib_gid gid = {};
    side_parse_ipv6(words[index], gid.raw);
    return gid;
}

static const char* result_text(long result) {
    static char other[24];
    switch (-result) {
#define NAME_ERROR(error) \
    case error:           \
        return "-" #error
        NAME_ERROR(EADDRINUSE);
        NAME_ERROR(EADDRNOTAVAIL);
        NAME_ERROR(ECONNABORTED);
        NAME_ERROR(ECONNREFUSED);
        NAME_ERROR(ECONNRESET);
        NAME_ERROR(EINVAL);
        NAME_ERROR(ENODATA);
        NAME_ERROR(ENODEV);
        NAME_ERROR(ENOENT);
        NAME_ERROR(ENOMEM);
#undef NAME_ERROR
        default:
            snprintf(other, sizeof other, "%ld", result);
            return other;
    }
}

static void say_result(long result) { say("%s", result_text(result)); }

static void say_gid(const u8* raw) {
    char text[address_bytes];
    side_format_ipv6(raw, text, sizeof text);
    say("%s", text);
}

/* The functions of erl_nif.h that take a variable number of arguments, or unwind the stack. */
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef uint64_t Term;

Term enif_make_tuple_from_array(void *env, const Term *elements, unsigned count);
Term enif_make_list_from_array(void *env, const Term *elements, unsigned count);
int purlin_nif_print_term(FILE *out, Term term);
int purlin_nif_set_option(void *env, int option, void *callback);

#define COLLECTOR(name) \
    Term name(void *env, unsigned count, ...) { \
        Term elements[count + 1]; \
        va_list arguments; \
        va_start(arguments, count); \
        for (unsigned i = 0; i <= count; i++) elements[i] = i < count ? va_arg(arguments, Term) : 0; \
        va_end(arguments); \
        return name##_from_array(env, elements, count); \
    }

COLLECTOR(enif_make_tuple)
COLLECTOR(enif_make_list)

void enif_thread_exit(void *result) {
    pthread_exit(result);
}

int enif_set_option(void *env, int option, ...) {
    enum { DELAY_HALT = 1 };
    va_list arguments;
    va_start(arguments, option);
    void *callback = option == DELAY_HALT ? NULL : va_arg(arguments, void *);
    va_end(arguments);
    return purlin_nif_set_option(env, option, callback);
}

/* As vfprintf, with %T for a term. Each other conversion goes to the C library. */
int enif_vfprintf(FILE *out, const char *format, va_list arguments) {
    int total = 0;
    while (*format) {
        if (*format != '%') {
            if (fputc(*format++, out) == EOF) return -1;
            total++;
            continue;
        }
        char spec[64];
        size_t length = 0;
        do {
            if (length > sizeof spec - 16) return -1;
            if (*format == '*') length += snprintf(spec + length, 12, "%d", va_arg(arguments, int));
            else spec[length++] = *format;
        } while (*++format && strchr("-+ #0123456789.*hlzjt", *format));
        char conversion = *format++;
        spec[length] = 0;
        int is_long = strpbrk(spec, "lzjt") != NULL;
        spec[length] = conversion;
        spec[length + 1] = 0;

        int written;
        if (conversion == 0) return -1;
        else if (conversion == '%') written = fprintf(out, "%%");
        else if (conversion == 'T') written = purlin_nif_print_term(out, va_arg(arguments, Term));
        else if (strchr("sp", conversion)) written = fprintf(out, spec, va_arg(arguments, void *));
        else if (strchr("aAeEfFgG", conversion)) written = fprintf(out, spec, va_arg(arguments, double));
        else if (!strchr("cdiouxX", conversion)) return -1;
        else if (is_long) written = fprintf(out, spec, va_arg(arguments, long));
        else written = fprintf(out, spec, va_arg(arguments, int));
        if (written < 0) return -1;
        total += written;
    }
    return total;
}

int enif_vsnprintf(char *buffer, size_t size, const char *format, va_list arguments) {
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out) return -1;
    int total = enif_vfprintf(out, format, arguments);
    fclose(out);
    snprintf(buffer, size, "%s", text);
    free(text);
    return total;
}

int enif_fprintf(FILE *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int total = enif_vfprintf(out, format, arguments);
    va_end(arguments);
    return total;
}

int enif_snprintf(char *buffer, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int total = enif_vsnprintf(buffer, size, format, arguments);
    va_end(arguments);
    return total;
}

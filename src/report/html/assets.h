/* The style sheets and the scripts of this folder, which the build joins and embeds. Each ends with
 * a NUL. */
#ifndef GX_REPORT_HTML_ASSETS_H
#define GX_REPORT_HTML_ASSETS_H

extern const unsigned char gx_html_style[];
extern const unsigned char gx_html_script[];

#endif

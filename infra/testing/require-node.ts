// This is a separate module so that it runs before the imports that would crash on an old Node.
import { requireSupportedNode } from '../../cli/bootstrap/catalog.js';

requireSupportedNode();
